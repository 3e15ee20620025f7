"""The settings that people tune first, callbacks, and scores from `info`."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from toys import OFF_POLICY, Constant, Point, Shelves, make, small

import reprl_nb as rl
from reprl_nb.lab.cli.command_line import main


@pytest.mark.parametrize("name", OFF_POLICY)
def test_train_every_n_steps_and_a_schedule_resume_exactly(name):
    settings = small(name, train_every=3, n_steps=4, anneal_steps=100)
    rl.check_agent(getattr(rl, name), Point, 90, **settings)
    agent = make(name, **settings).learn(51)
    assert agent.updates == 11
    assert agent.critics.optimiser.lr == pytest.approx(0.51 * agent.settings.critic_lr)
    assert agent.actor.optimiser.lr == pytest.approx(0.51 * agent.settings.actor_lr)


@pytest.mark.parametrize("terminates", [False, True])
def test_a_batch_of_several_steps_has_its_closed_form(terminates):
    agent = make("TD3", partial(Constant, terminates), n_steps=3, gamma=0.5, batch_size=300, warmup_steps=100)
    batch = agent.learn(95).sample_batch()
    found = torch.cat([batch.reward, 0.5 * (1 - batch.terminated)], 1).unique(dim=0).tolist()
    ends = [[1, 0], [1.5, 0], [1.75, 0]] if terminates else [[1, 0.5], [1.5, 0.25]]
    assert found == [*ends, [1.75, 0.125]]


def test_repacs_rates_fall_too():
    agent = make("RepAC", anneal_steps=100).learn(60)
    began = agent.env_steps - agent.replay.newest
    assert agent.greedy.critics.optimiser.lr == pytest.approx(3e-3 * (1 - 0.98 * began / 100))
    with pytest.raises(ValueError, match="set anneal_steps"):
        rl.SAC(Point, actor_lr=lambda progress: 1e-3 * progress)


def test_the_critic_has_its_own_widths():
    agent = make("PPO", hidden=(3,), critic_hidden=(5, 4)).learn(20)
    assert len(agent.networks.params) == (3 * 3 + 4 * 2) + (3 * 5 + 6 * 4 + 5) + 2


def test_every_callback_is_called_and_any_can_stop(tmp_path):
    seen = []
    callbacks = [lambda agent: agent.env_steps < 30, lambda agent: seen.append(agent.env_steps)]
    make("PPO").learn(100, callback=callbacks)
    rl.train("PPO", Point, 100, tmp_path, callback=callbacks, **small("PPO"))
    assert seen == [10, 20, 30] * 2
    with pytest.raises(TypeError, match="a list of them"):
        make("PPO").learn(100, callback=[print, "stop"])


def test_info_keys_are_means_of_last_values_and_change_no_training():
    settings = {"max_episode_steps": 20, "directions": 1, "eval_episodes": 3}
    agent = rl.ES("Swimmer-v5", info_keys=["x_position"], **settings).learn(1)
    assert np.array_equal(agent.policy.params, rl.ES("Swimmer-v5", **settings).learn(1).policy.params)
    env = rl.make_env("Swimmer-v5")
    ends = []
    for seed in np.random.default_rng(0).integers(2**31, size=3).tolist():
        env.reset(seed=seed)
        ends.append([env.step(np.zeros(2))[4] for _ in range(20)][-1]["x_position"])
    assert agent.history.eval_x_position[0] == pytest.approx(np.mean(ends))
    for key in "tt", "name":
        with pytest.raises(ValueError, match=rf"has '{key}', but the numbers .* are \['is_success', 't'\]"):
            make("ES", Shelves, info_keys=[key]).learn(1)


def test_scores_reach_the_curves_and_the_plots(tmp_path):
    study = rl.Study(
        agents=[rl.Variant(agent="PPO", settings=small("PPO", info_keys=["t"])), "ES"],
        envs=[rl.Task(id="toys:Shelves", label="Shelves")],
        seeds=2,
        steps=50,
        settings={"eval_every": 25},
    )
    for _ in range(2):
        curves = rl.run_study(study, tmp_path, workers=1)
    assert curves.groupby("agent").eval_t.max().fillna(0).to_dict() == {"ES": 0, "PPO": 5}
    [axis] = rl.plot_curves(curves, "eval_is_success").axes
    wanted = curves[curves.agent == "PPO"].groupby("env_steps").eval_is_success.mean()
    assert axis.lines[0].get_ydata() == pytest.approx(wanted.to_numpy())

    text = (tmp_path / "curves.csv").read_text().replace(",", ";").replace(".", ",")
    (tmp_path / "saved.csv").write_text(text)
    assert rl.read_curves(tmp_path / "saved.csv").equals(curves)


class Lucky(Point):
    """Mentions success only where there is one."""

    def step(self, action):
        *outcome, _ = super().step(action)
        return *outcome, {"is_success": True} if self.t == self.length and self.x[0] > 0 else {}


def test_silence_is_no_success(tmp_path):
    settings = small("ES", eval_episodes=1, step_size=0.5)
    study = rl.Study(agents=["ES"], envs=[rl.Task(id=Lucky, label="Lucky")], seeds=4, steps=100, settings=settings)
    with ThreadPoolExecutor(1) as executor:
        rates = rl.run_study(study, tmp_path, executor=executor).eval_is_success
    assert set(rates) == {0, 1}


def test_the_flags(tmp_path):
    flags = [
        "--info-keys",
        "t",
        "--critic-hidden",
        "5",
        "4",
        "--chunk-steps",
        "4",
        "--network",
        "toys:network",
        "--steps",
        "8",
    ]
    assert main(["train", "PPO", "toys:Shelves", *flags, "--out", str(tmp_path)]) == 0
    agent = rl.load(tmp_path / "best.pt")
    assert agent.settings.critic_hidden == (5, 4) and agent.history.eval_t[0] == 5
    assert main(["export", str(tmp_path / "best.pt"), str(tmp_path / "a.onnx"), "--network", "toys:network"]) == 0
