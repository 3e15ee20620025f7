"""A subclass gets saving, exact resume, the command line and studies; and `check_agent` finds its faults."""

import enum
import pickle
import random
from collections import defaultdict, deque
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
import torch
from distributed import Client, LocalCluster
from own_agents import NoveltyES, SmoothTD3
from torch import nn
from toys import AGENTS, Point, small

import reprl_nb as rl
from reprl_nb.lab.cli.command_line import main


@pytest.mark.filterwarnings("error", "ignore:.* has no effect here")  # No attribute of ours is left out of a checkpoint
@pytest.mark.parametrize("name", AGENTS)
def test_our_agents_pass_the_check(name):
    rl.check_agent(getattr(rl, name), Point, 90, **small(name))


class Counts(rl.Stateful):
    def __init__(self):
        self.seen = defaultdict(int)


class Hoarder(rl.ES):
    """Its step depends on state of every kind that a checkpoint can hold."""

    def build(self):
        super().build()
        with rl.seeded(self.make_rng("net")):
            self.nets = [nn.Linear(2, 1), nn.Linear(2, 1)]
        self.optimiser = torch.optim.Adam(self.nets[0].parameters(), 0.1)
        self.rng = self.make_rng("own")
        self.torch_rng = torch.Generator().manual_seed(self.settings.seed)
        self.recent, self.cells, self.counts = deque(maxlen=2), set(), Counts()
        self.growing, self._hidden, self.single = torch.zeros(0), 0.0, np.float32(1)

    def step(self, found):
        self.optimiser.zero_grad()
        self.nets[0](torch.tensor(found.episodes[0].obs)).square().mean().backward()
        self.optimiser.step()
        self.recent.append(found.returns.mean())
        self.cells.add((self.env_steps, 1))
        self.counts.seen[self.env_steps % 3] += 1
        self.growing = torch.cat([self.growing, torch.rand(1, generator=self.torch_rng)])
        self._hidden += self.rng.random()
        self.single = self.single * 1.1
        self.late = getattr(self, "late", 0) + 1  # Not made in build
        self.kept = [*getattr(self, "kept", []), (self.policy, found.episodes[0])]
        parts = [self.nets[0].bias.item(), np.mean(self.recent), len(self.cells), max(self.counts.seen.values())]
        parts += [self.growing.sum().item(), self._hidden, float(self.single), self.late]
        parts += [policy.act(episode.obs[:1]).sum() for policy, episode in self.kept]
        return super().step(found) * np.sin(sum(parts))


@pytest.mark.filterwarnings("error")
def test_state_of_every_kind_resumes_exactly():
    rl.check_agent(Hoarder, Point, 200, **small("ES"))


class GlobalNumpy(rl.ES):
    def step(self, found):
        return super().step(found) + np.random.normal()  # noqa: NPY002


class GlobalTorch(rl.ES):
    def build(self):
        super().build()
        self.net = nn.Linear(1, 1)


class Unseeded(rl.ES):
    def step(self, found):
        return super().step(found) + np.random.default_rng().normal()


class Deaf(rl.ES):
    def make_rng(self, purpose, index=0):
        return np.random.default_rng(index)


class PerCall(rl.ES):
    def learn(self, *args, **kwargs):
        self.params = 0.9 * self.params
        return super().learn(*args, **kwargs)


class Eager(rl.ES):
    def perturb(self):
        self.params = self.params + 0.01
        return super().perturb()


class Forgetful(rl.ES):
    unsaved = ("momentum",)
    momentum = 0.0

    def step(self, found):
        self.momentum = 0.9 * self.momentum + super().step(found)
        return self.momentum


class Opaque(rl.ES):
    def build(self):
        super().build()
        self.dice = random.Random(self.settings.seed)

    def step(self, found):
        return super().step(found) * self.dice.random()


class Noise:
    def __init__(self):
        self.value = 0.0

    def __call__(self):
        self.value += 1
        return self.value


class Calls(rl.ES):
    def build(self):
        super().build()
        self.noise = Noise()


class Grows(rl.ES):
    def build(self):
        super().build()
        self.elites = []

    def step(self, found):
        self.elites.append(Counts())
        return super().step(found)


class Aliased(rl.ES):
    def build(self):
        super().build()
        self.now = self.best = torch.zeros(1)

    def step(self, found):
        self.best = self.now.clone()
        self.now += 1
        return super().step(found)


@pytest.mark.parametrize(
    ("cls", "message"),
    [
        (GlobalNumpy, "uses a global random generator"),
        (GlobalTorch, "uses a global random generator"),
        (Unseeded, "differently twice with one seed.*differ: params"),
        (Deaf, "the same with another seed"),
        (PerCall, "when its budget is split"),
        (Eager, "changed by collect"),
        (Forgetful, "after a save and a load"),
        (Opaque, r"Opaque\.dice is not saved"),
        (Calls, r"Calls\.noise is not saved"),
        (Grows, r"Grows\.elites has gained an object"),
        (Aliased, "did not load as it was saved"),
    ],
)
def test_the_check_names_each_fault(cls, message):
    before = torch.get_rng_state()
    with pytest.raises(AssertionError, match=message):
        rl.check_agent(cls, Point, 90, **small("ES"))
    assert torch.equal(torch.get_rng_state(), before)


def test_state_that_cannot_be_saved_is_named():
    with pytest.raises(ValueError, match=r"Opaque\.dice is not saved"):
        Opaque(Point).save("agent.pt")


def test_a_check_that_could_not_fail_says_so():
    with pytest.warns(UserWarning, match="shows little"):
        rl.check_agent(rl.TD3, Point, 30, **small("TD3"))
    with pytest.raises(TypeError, match="pass the class"):
        rl.check_agent(rl.ES(Point), Point, 30)


def test_a_module_made_outside_build_is_refused_on_saving():
    agent = rl.ES(Point)
    agent.net = nn.Linear(1, 1)
    with pytest.raises(ValueError, match=r"ES\.net.*Make it in build"):
        agent.save("agent.pt")


def test_slips_in_a_class_are_refused_as_it_is_defined():
    with pytest.raises(TypeError, match=r"subclass of ES\.Settings"):
        type("Slip", (rl.ES,), {"Settings": rl.Settings})


class Constructed(rl.ES):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.net = nn.Linear(1, 1)


class Preconfigured(rl.ES):
    def __init__(self, noise):
        super().__init__(Point, noise_std=noise)


def test_loading_goes_through_a_subclasss_constructor_if_it_can():
    agent = Constructed(Point)
    agent.save("agent.pt")
    assert torch.equal(rl.load("agent.pt").net.weight, agent.net.weight)
    Preconfigured(0.5).save("agent.pt")
    assert rl.load("agent.pt").settings.noise_std == 0.5


class Mode(enum.Enum):
    FAST = "fast"


class Configured(rl.ES):
    class Settings(rl.ES.Settings):
        mode: Mode = rl.setting(Mode.FAST, "An enum")
        folder: Path = rl.setting(Path("here"), "A path")
        weights: list[float] = rl.setting([1.0], "A list")
        cap: float | None = rl.setting(1.0, "May be None")
        limit: float = rl.setting(float("inf"), "Has no limit by default")
        schedule: dict = rl.setting({}, "By step")


def test_settings_of_other_types_go_through_flags_and_files():
    flags = ["--mode", "fast", "--folder", "there", "--weights", "1", "2.5", "--directions", "1"]
    flags += ["--cap", "None", "--schedule", "{0: (1, 2)}", "--seed", "None"]
    for steps in ("10", "30"):
        assert main(["train", "Configured", "toys:Point", "--steps", steps, "--out", "run", *flags]) == 0
    settings = rl.load("run/checkpoint.pt").settings
    assert (settings.mode, settings.folder, settings.weights) == (Mode.FAST, Path("there"), [1.0, 2.5])
    assert (settings.cap, settings.limit, settings.schedule) == (None, float("inf"), {0: (1, 2)})


def test_the_pages_agent_on_the_command_line(capsys):
    flags = ["train", "own_agents:NoveltyES", "toys:Point", "--directions", "2", "--neighbours", "2", "--out", "run"]
    assert main([*flags, "--steps", "70"]) == main([*flags, "--steps", "200"]) == 0
    by_hand = NoveltyES(Point, directions=2, neighbours=2).learn(200)
    np.testing.assert_array_equal(rl.load("run/checkpoint.pt").members, by_hand.members)
    capsys.readouterr()
    with pytest.raises(SystemExit):
        main([*flags[:2], "--help"])
    text = capsys.readouterr().out
    assert text.index("Main") < text.rindex("--neighbours") < text.index("Policy options") < text.rindex("--seed")


def test_the_pages_td3_resumes_in_a_run_folder():
    for steps in (30, 60):
        agent = rl.train(SmoothTD3, Point, steps, "run", smoothness=5, **small("TD3"))
    np.testing.assert_array_equal(
        *(a.policy.params for a in (agent, SmoothTD3(Point, smoothness=5, **small("TD3")).learn(60)))
    )


def test_a_class_from_a_cell_runs_on_dask_and_is_still_the_one_that_loads():
    class Backwards(rl.ES):
        class Settings(rl.ES.Settings):
            factor: float = rl.setting(-1.0, "Multiplies the step")

        def step(self, found):
            return self.settings.factor * super().step(found)

    study = rl.Study(agents=[Backwards], envs=["toys:Point"], seeds=1, steps=75, settings=small("ES", factor=-2))
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", processes=True, **options) as cluster, Client(cluster) as client:
        for steps in (50, 75):
            rl.run_study(
                study.model_copy(update={"steps": steps}),
                "out",
                executor=client.get_executor(pure=False),
                progress=False,
            )
    pickle.loads(cloudpickle.dumps(Backwards))
    loaded = rl.load(next(Path("out").rglob("checkpoint.pt")))
    assert type(loaded) is Backwards
    np.testing.assert_array_equal(loaded.params, Backwards(Point, **small("ES", factor=-2)).learn(75).params)


@pytest.mark.parametrize("name", ["TD3", "TD3GOPE"])
def test_losses_written_for_autograd_give_the_built_in_update(name):
    class Plain(getattr(rl, name)):
        def update_actor(self, batch):
            self.actor.minimise(
                lambda params: -self.q_values(batch.obs, self.actor(batch.obs, params).tanh())[0].mean()
            )

        def update_critics(self, batch):
            y = self.td_target(batch)
            self.critics.minimise(lambda params: (self.q_values(batch.obs, batch.action, params) - y).square().mean())
            if name == "TD3GOPE":
                self.embedding.step()
            return {}

    settings = small(name, critic_lr=0.01) | ({"policy_buffer": 0} if "GOPE" in name else {})
    ours, plain = (cls(Point, **settings).learn(40).policy.params for cls in (getattr(rl, name), Plain))
    np.testing.assert_allclose(plain, ours, atol=1e-4)


def test_a_parameter_of_your_own_in_ppos_loss_gets_its_gradient():
    class Auxiliary(rl.PPO):
        def build(self):
            super().build()
            self.own = nn.Parameter(torch.ones(()))

        def loss(self, batch):
            loss, diagnostics = super().loss(batch)
            return loss + 3 * self.own, diagnostics | {"own": 1.0}

    assert Auxiliary(Point, **small("PPO")).learn(1).own.grad == 3 * 6  # Two epochs of three minibatches


def test_a_policy_that_acts_in_its_own_way_is_not_stored_as_a_plain_one():
    class Doubled(rl.Policies):
        def outputs(self, obs):
            return 2 * super().outputs(obs)

    class Bold(rl.ES):
        def current_policy(self):
            return Doubled(**vars(super().current_policy()))

    with pytest.raises(ValueError, match="own kind of Policies"):
        Bold(Point).save("agent.pt", buffers=False)
