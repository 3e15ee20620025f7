"""What follows `learn`: export, reuse, inspection, tracking and publishing, each held against something independent."""

import io
import json
import pickle
import re
import shutil
import struct
import subprocess
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import gymnasium as gym
import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy
import stable_baselines3 as sb3
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from gymnasium.vector.utils import concatenate, create_empty_array
from matplotlib.figure import Figure
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn
from toys import AGENTS, ES_FAMILY, OFF_POLICY, ON_POLICY, Point, Sampled, make, small

import reprl_nb as rl
from reprl_nb.core.state import same_state
from reprl_nb.lab.cli.command_line import main

ANY_ACTIONS = [*ES_FAMILY, "RepRL", *ON_POLICY, "RepAC"]
OBS = np.random.default_rng(0).normal(size=(50, 2))
Lopsided = partial(Point, low=-1.0, high=3.0)


def actions(policy):
    return policy.predict(OBS, deterministic=True)[0]


def same_actions(one, other):
    return np.allclose(actions(one), actions(other), atol=1e-4)


@pytest.fixture
def no_warnings():
    with warnings.catch_warnings(action="error", category=UserWarning):
        yield


# Export

GRID = Box(np.float32([[0, -5], [2, -1]]), np.float32([[50, 5], [3, 0]]))
NESTED = Dict(speed=Box(90, 110, (2,)), room=Discrete(3, start=1), rest=Tuple([MultiBinary(2), MultiDiscrete([2, 3])]))
BOUNDED = [(Box(90, 110, (3,), np.float64), GRID), (NESTED, Box(-2, 2, (1,))), (Discrete(4), Box(0, 1, ()))]
OTHERS = [
    (Box(0, 255, (2, 3), np.uint8), Discrete(3, start=-1)),
    (NESTED, MultiDiscrete([[2, 3], [4, 2]], start=[[0, 1], [-2, 0]])),
    (Discrete(5, start=2), MultiBinary(3)),
    (Box(-1, 1, ()), Box(np.float32([0, -np.inf]), np.float32([np.inf, np.inf]))),
    (MultiDiscrete([3, 2]), MultiDiscrete([3], dtype=np.int32)),
]
ELSEWHERE = """
import pickle, sys
sys.modules["reprl_nb"] = sys.modules["gymnasium"] = None
import numpy as np, onnxruntime, torch
from torch.utils._pytree import tree_map

def inputs(obs, name):
    if isinstance(obs, np.ndarray):
        return {name: obs}
    parts = obs.items() if isinstance(obs, dict) else enumerate(obs)
    return {path: x for key, part in parts for path, x in inputs(part, f"{name}.{key}").items()}

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
for name, (obs, wanted) in pickle.load(open("cases.pkl", "rb")).items():
    module = torch.load(f"{name}.pt", weights_only=False)
    session = onnxruntime.InferenceSession(f"{name}.onnx", options)
    types = {part.name: np.float32 if "float" in part.type else np.int64 for part in session.get_inputs()}
    batch = module(tree_map(torch.as_tensor, obs)).numpy()
    alone = module(tree_map(lambda x: torch.as_tensor(x[0]), obs)).numpy()
    [onnx] = session.run(["action"], {key: x.astype(types[key]) for key, x in inputs(obs, "obs").items()})
    for got, expected in [(batch, wanted), (alone, np.asarray(wanted[0])), (onnx, wanted)]:
        np.testing.assert_allclose(got, expected, atol=1e-3, strict=True, err_msg=name)
    print(name)
"""


@pytest.mark.filterwarnings("ignore:.*Casting input")  # Gymnasium, on an action with no axes
def test_exported_policies_act_as_predict_where_we_cannot_be_imported(python):
    tasks = [(name, BOUNDED[index % 3]) for index, name in enumerate(AGENTS)]
    tasks += [("ES", pair) for pair in OTHERS]
    tasks += [(name, OTHERS[index % len(OTHERS)]) for index, name in enumerate(ANY_ACTIONS[1:])]
    cases = {}
    for index, (name, (seen, done)) in enumerate(tasks):
        agent = make(name, partial(Sampled, seen, done), eval_every=20, eval_episodes=1).learn(30)
        policy = agent.best if index % 5 == 4 else agent
        seen.seed(0)
        obs = concatenate(seen, [seen.sample() for _ in range(9)], create_empty_array(seen, 9))
        cases[f"{index}-{name}"] = obs, policy.predict(obs)[0]
        torch.save(policy.to_module(), f"{index}-{name}.pt")
        policy.export(f"{index}-{name}.onnx")
    Path("cases.pkl").write_bytes(pickle.dumps(cases))
    assert python(ELSEWHERE).split() == list(cases)


def test_an_export_is_a_copy_and_draws_no_random_numbers():
    agent = make("TD3").learn(25)
    before, generator = actions(agent), torch.get_rng_state()
    module = agent.to_module()
    agent.learn(20).export("new/policy.onnx")
    assert np.allclose(module(torch.tensor(OBS)), before, atol=1e-5)
    assert torch.equal(generator, torch.get_rng_state())
    with pytest.raises(ValueError, match="to_module"):
        agent.export("policy.pt")


# Starting from a policy


@pytest.mark.parametrize("name", AGENTS)
def test_init_from_a_file_an_agent_its_best_and_its_module(name, no_warnings):
    source = make(name, Lopsided).learn(30)
    source.save("whole.pt")
    source.save("small.pt", buffers=False)
    for init in (source, "whole.pt", Path("small.pt"), source.policy, source.to_module()):
        agent = make(name, Lopsided, init=init, seed=1)
        assert same_actions(agent, source) and agent.env_steps == 0
    assert same_actions(make(name, Lopsided, init=source.best), source.best)

    before = actions(source)
    agent.learn(30).save("later.pt")
    assert np.array_equal(actions(source), before)
    assert np.array_equal(actions(rl.load("later.pt", env=Lopsided).learn(20)), actions(agent.learn(20)))


@pytest.mark.parametrize(("old", "new"), [("TD3", "ES"), ("SAC", "TD3"), ("TD3", "SACGOPE"), ("PPO", "RepES")])
def test_init_across_algorithms_is_exact_where_it_can_be(old, new, no_warnings):
    source = make(old, Lopsided).learn(60)
    assert same_actions(make(new, Lopsided, init=source), source)


def test_es_then_td3_keeps_the_return_and_names_the_gap():
    source = make("ES", step_size=0.1).learn(600)
    with pytest.warns(UserWarning, match="cannot act exactly"):
        agent = make("TD3", init=source, hidden=(32, 32))
    assert np.abs(actions(agent) - actions(source)).mean() < 0.03
    assert rl.evaluate(agent.learn(100)).mean() == pytest.approx(rl.evaluate(source).mean(), rel=0.1)


def test_a_run_resumes_after_the_file_that_it_started_from_is_gone():
    source = make("PPO", hidden=(3,)).learn(20)
    source.save("source.pt")
    rl.train("ES", Point, 30, "run", init=Path("source.pt"), **small("ES"))
    Path("source.pt").unlink()
    agent = rl.train("ES", Point, 90, "run", init="source.pt", **small("ES"))
    assert np.array_equal(actions(agent), actions(make("ES", init=source).learn(90)))


def sb3_model(name, env):
    options = {"n_steps": 16, "batch_size": 16} if name == "PPO" else {"buffer_size": 100, "learning_starts": 14}
    return getattr(sb3, name)("MlpPolicy", env, policy_kwargs={"net_arch": [8, 8]}, seed=0, **options).learn(16)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("PPO", "PPO"), ("PPO", "ES"), ("SAC", "SAC"), ("SAC", "TD3GOPE"), ("TD3", "TD3"), ("TD3", "ES")],
)
def test_init_from_sb3(theirs, ours, no_warnings):
    model = sb3_model(theirs, Lopsided())
    for init in (model, model.policy):
        assert same_actions(make(ours, Lopsided, init=init), model)


def test_init_from_sb3_brings_its_normaliser_and_takes_discrete_actions():
    env = VecNormalize(DummyVecEnv([Lopsided]))
    model = sb3_model("PPO", env)
    with pytest.warns(UserWarning, match="clipping"):
        agent = make("PPO", Lopsided, init=model)
    assert np.allclose(actions(agent), model.predict(env.normalize_obs(OBS), deterministic=True)[0], atol=1e-4)

    for name in ("PPO", "DQN"):
        model = sb3_model(name, "CartPole-v1")
        agent = make("ES", "CartPole-v1", init=model)
        assert rl.evaluate(agent, 3).tolist() == rl.evaluate(model, 3, env="CartPole-v1").tolist()


@pytest.mark.parametrize("name", ["ES", "RepRL", "PPO"])
def test_init_from_a_plain_module(name, no_warnings):
    with rl.seeded(np.random.default_rng(0)):
        module = nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 2))
    wanted = module(torch.tensor(OBS).float()).detach().clip(-1, 3)
    assert np.allclose(actions(make(name, Lopsided, init=module)), wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("init", "message"),
    [
        (lambda: make("ES", "CartPole-v1"), "was made for"),
        (lambda: make("PPO", hidden=(3,)), "has the shape"),
        (lambda: nn.Linear(3, 2), "from 2 inputs"),
        (lambda: nn.Sequential(nn.Linear(2, 8), nn.Sigmoid(), nn.Linear(8, 2)), "tanh or ReLU"),
        (lambda: make("ES").ask(), "one policy"),
    ],
)
def test_what_init_refuses(init, message):
    with pytest.raises(ValueError, match=message):
        make("PPO", init=init())


# The best policy, and evaluating


@pytest.mark.parametrize("name", AGENTS)
def test_the_best_policy_earns_its_score_and_survives_a_resume(name):
    settings = small(name, eval_every=10)
    rl.train(name, Point, 30, "run", **settings)
    agent = rl.train(name, Point, 60, "run", **settings)
    best, unbroken = agent.best, make(name, eval_every=10).learn(60).best
    row = agent.history.loc[agent.history.eval_return.idxmax()]
    candidates = [(row.eval_return, row.env_steps), (rl.evaluate(agent, 2).mean(), agent.env_steps)]
    assert (best.eval_return, best.env_steps) == max(candidates, key=lambda pair: pair[0])
    assert np.array_equal(actions(best), actions(unbroken))
    for policy in (best, rl.load("run/best.pt"), best[0], best.to_module()):
        assert rl.evaluate(policy, 2, env=Point).mean() == pytest.approx(best.eval_return, rel=1e-5)


def test_there_is_no_best_without_an_evaluation():
    assert make("ES").best is None
    assert rl.train("ES", Point, 30, "run", **small("ES", eval_episodes=0)).best is None
    assert not Path("run/best.pt").exists()


def test_evaluate_plays_a_function_as_a_plain_loop_does():
    seeds = []

    class Watched(Point):
        def reset(self, *, seed=None, options=None):
            seeds.append(seed)
            return super().reset(seed=seed)

    def homing(obs):
        return np.float32(-obs.clip(-1, 1))

    returns = rl.evaluate(homing, 3, env=Watched, env_kwargs={"length": 4})
    env = Point(length=4)
    for seed, found in zip(seeds, returns, strict=True):
        env.reset(seed=seed)
        assert sum(env.step(homing(env.x))[1] for _ in range(4)) == pytest.approx(found)


@pytest.mark.parametrize("name", ["PPO", "SAC", "TD3", "sb3"])
def test_sampled_evaluation_repeats_and_changes_nothing(name):
    policy = sb3_model("PPO", Point()) if name == "sb3" else make(name).learn(30)
    generator = torch.get_rng_state()
    sampled, again, plain = (rl.evaluate(policy, 2, env=Point, deterministic=flag) for flag in (False, False, True))
    assert sampled.tolist() == again.tolist() != plain.tolist()
    assert torch.equal(generator, torch.get_rng_state())


@pytest.mark.parametrize("spaces", [*BOUNDED[:2], *OTHERS], ids=range(7))
def test_an_exported_module_comes_back_for_any_spaces(spaces):
    agent = make("PPO", partial(Sampled, *spaces), eval_episodes=0).learn(10)
    module = agent.to_module()
    for policy in (module, make("ES", agent.env, init=module), agent.predict):
        assert rl.evaluate(policy, 2, env=agent.env) == pytest.approx(rl.evaluate(agent, 2), abs=1e-3)


def test_a_file_that_is_not_a_policy_gets_advice():
    sb3_model("PPO", Point()).save("model.zip")
    with pytest.raises(rl.CheckpointError, match="with that library"):
        make("PPO", init="model.zip")
    with pytest.raises(ValueError, match="is a folder"):
        make("PPO", init=".")
    with pytest.raises(TypeError, match="Open the file first"):
        rl.evaluate("best.pt")


# The representation

REPRESENTED = [
    *((name, {}) for name in ("RepES", "RepRL", "RepPG", "TD3GOPE", "SACGOPE")),
    *(("RepES", {"encoder": choice}) for choice in ("kernel", "mlp")),
    ("RepES", {"encoder": "mlp", "target": "inner", "restart": False, "sample_latent": True}),
    ("RepES", {"encoder": "lpe-dm", "hidden": (5,), "restart": False}),
    ("RepES", {"preset": "authors"}),
    ("TD3GOPE", {"encoder": "mlp"}),
]


@pytest.mark.parametrize(("name", "settings"), [*REPRESENTED, ("RepAC", {})], ids=str)
def test_looking_at_the_representation_changes_nothing(name, settings):
    agent, twin = (make(name, **settings).learn(40) for _ in range(2))
    other = make(name, seed=1, **settings).learn(25)
    other.save("other.pt", buffers=False)
    generator = torch.get_rng_state()
    policies = [agent, other, "other.pt", agent.policy.params, other.best]
    features, values = agent.embed(policies), agent.value(policies)

    assert features.shape == (5, agent.embed().shape[1]) and values.shape == (5,)
    assert np.isfinite(features).all() and np.isfinite(values).all()
    assert np.allclose(features[[0, 1, 3]], [*agent.embed(), features[2], features[0]], atol=1e-5)
    assert not np.allclose(features[0], features[1]) and values[0] == pytest.approx(agent.value()[0], abs=1e-5)
    assert name == "RepAC" or isinstance(agent.encoder, nn.Module)
    assert same_state(agent.state_dict(), twin.state_dict()) and torch.equal(generator, torch.get_rng_state())
    assert np.array_equal(actions(agent.learn(10)), actions(twin.learn(10)))

    agent.save("agent.pt")
    assert np.array_equal(rl.load("agent.pt").embed(other), agent.embed(other))


@pytest.mark.parametrize(("name", "settings"), REPRESENTED, ids=str)
def test_a_trained_encoder_starts_a_new_agent_from_a_copy(name, settings):
    source = make(name, **settings).learn(30)
    before = source.embed()
    agent = make(name, **settings | {"encoder": source.encoder, "seed": 1})
    for ours, theirs in zip(agent.encoder.parameters(), source.encoder.parameters(), strict=True):
        assert torch.equal(ours, theirs)
    assert np.isfinite(agent.learn(30).embed()).all() and np.array_equal(source.embed(), before)
    with pytest.raises(ValueError, match="encoder"):
        make(name, "Pendulum-v1", **settings | {"encoder": source.encoder})


@pytest.mark.parametrize("name", ["RepES", "RepRL", "RepPG", "TD3GOPE", "SACGOPE"])
def test_an_encoder_built_for_the_policys_layout_is_accepted(name):
    layout = make(name).policy.layout
    for encoder in (rl.MLPEncoder(layout, (8,)), nn.Linear(layout.n_params, 3)):
        assert make(name, encoder=encoder).learn(40).embed().ndim == 2
    with pytest.raises(ValueError, match="cannot read policies"):
        make(name, encoder=nn.Linear(layout.n_params + 1, 3))


def test_a_critic_is_refused_as_the_encoder_of_other_policies():
    with pytest.raises(ValueError, match=r"was (trained|built) for"):
        make("TD3GOPE", encoder=make("RepES").learn(1).encoder)


def test_a_policy_is_embedded_by_what_it_does_whatever_its_normaliser():
    agent = make("RepES", bias=True).learn(100)
    policy = agent.policy
    [(weights, biases)] = policy.layout.layers(policy.params)
    raw = weights[0] / policy.std
    params = np.concatenate([raw.ravel(), biases.ravel() - raw @ policy.mean])[None]
    rewritten = rl.Policies(policy.spaces, policy.layout, params)
    assert same_actions(rewritten, agent) and np.allclose(agent.embed(rewritten), agent.embed(), atol=1e-5)
    assert np.allclose(agent.embed(iter([agent.to_module()])), agent.embed(), atol=1e-5)


def test_value_ranks_another_runs_policies_as_their_returns_do():
    settings = {"directions": 8, "top_directions": 8, "eval_episodes": 0, "threads": 1}
    agent = rl.RepES(Point, encoder="critic", **settings).learn(5000)
    other = rl.ES(Point, seed=1, **settings)
    policies = [other.learn(300).policy for _ in range(12)]
    returns = [rl.evaluate(policy, 50, env=Point).mean() for policy in policies]
    assert scipy.stats.spearmanr(agent.value(policies), returns).statistic > 0.5
    assert agent.value(policies) == pytest.approx(returns, rel=0.5)


# Real experiments


@pytest.mark.parametrize("name", AGENTS)
def test_env_kwargs_go_through_a_checkpoint(name):
    kwargs = {"g": 3.0, "max_episode_steps": 5}
    agent = make(name, "Pendulum-v1", env_kwargs=kwargs).learn(25)
    agent.save("agent.pt")
    loaded = rl.load("agent.pt")
    by_hand = make(name, lambda: gym.make("Pendulum-v1", **kwargs)).learn(25)
    assert loaded.env_kwargs == kwargs and loaded.learn(25).history.equals(by_hand.learn(25).history)
    assert rl.evaluate(loaded, 1) != rl.evaluate(loaded, 1, env_kwargs=kwargs | {"g": 9.0})


def test_eval_env_kwargs_change_only_what_they_name():
    make("ES", "Pendulum-v1", env_kwargs={"g": 3.0}, eval_env_kwargs={"max_episode_steps": 5}).save("agent.pt")
    agent = rl.load("agent.pt")
    assert rl.evaluate(agent, 1) == rl.evaluate(agent, 1, env=lambda: gym.make("Pendulum-v1", 5, g=3.0))


class Switchboard(gym.Env):
    """Shows two signs, and pays for each switch that is set by its own."""

    observation_space = Box(-1, 1, (2,))

    def __init__(self, space):
        self.action_space = space
        self.low = getattr(space, "start", np.zeros(2))
        self.high = self.low + getattr(space, "nvec", 2) - 1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.show(), {}

    def show(self):
        self.signs = self.np_random.choice(np.float32([-1, 1]), 2)
        return self.signs

    def step(self, action):
        assert self.action_space.contains(action), action
        reward = np.mean(action == np.where(self.signs > 0, self.high, self.low)) / 4
        self.t += 1
        return self.show(), reward, self.t == 4, False, {}


@pytest.mark.parametrize("space", [MultiDiscrete([3, 4], start=[1, -2]), MultiBinary(2)], ids=["discrete", "binary"])
@pytest.mark.parametrize("name", ANY_ACTIONS)
def test_several_choices_at_once_are_learnt(name, space):
    settings = {"lr": 0.02, "batch_size": 32, "chunk_steps": 16, "gamma": 0.5} if name in ON_POLICY else {}
    own = {"RepRL": {"choices": 8}, "RepAC": {"gamma": 0.5, "train_every": 1, "hidden": (32,)}}
    settings = settings or own.get(name, {"directions": 8, "top_directions": 8})
    agent = make(name, partial(Switchboard, space), eval_episodes=0, **settings).learn(1000)
    assert rl.evaluate(agent, 20).mean() > 0.8  # Chance gives 0.3 and 0.5


@pytest.mark.parametrize("name", OFF_POLICY)
def test_off_policy_agents_name_those_that_take_several_choices(name):
    with pytest.raises(ValueError, match="use PPO or the ES family"):
        make(name, partial(Switchboard, MultiBinary(2)))


def tensorboard_rows(run):
    from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

    files = sorted((run / "tensorboard").iterdir())
    events = [event for path in files for event in LegacyEventFileLoader(str(path)).Load()]
    return [(e.step, value.simple_value) for e in events for value in e.summary.value if value.tag == "eval_return"]


def wandb_rows(run):
    from wandb.proto.wandb_internal_pb2 import Record

    rows = []
    for path in run.glob("wandb/offline-*/*.wandb"):
        log, data = io.BytesIO(path.read_bytes()), b""
        log.seek(7)  # LevelDB's log format, after a header: blocks of 32 KiB, whose records may come in pieces
        while len(header := log.read(7)) == 7:
            _, size, piece = struct.unpack("<IHB", header)
            data += log.read(size)
            if piece in (1, 4):
                items = {i.key or i.nested_key[0]: i.value_json for i in Record.FromString(data).history.item}
                rows += [(int(items["_step"]), float(items["eval_return"]))] if items else []
                data = b""
            if (spare := -log.tell() % 2**15) < 7:
                log.read(spare)
    return rows


@pytest.fixture
def offline(monkeypatch, tmp_path):
    import wandb

    folders = {f"WANDB_{name}_DIR": str(tmp_path / name) for name in ("CACHE", "CONFIG", "DATA")}
    for name, value in ({"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"} | folders).items():
        monkeypatch.setenv(name, value)
    yield
    wandb.teardown()


@pytest.mark.parametrize(("track", "read"), [("tensorboard", tensorboard_rows), ("wandb", wandb_rows)])
def test_a_tracker_gets_each_step_once_across_a_crash_and_an_extension(track, read, offline):
    def crash(agent):
        if agent.env_steps > 70:
            raise RuntimeError

    train = partial(rl.train, "PPO", Point, out="run", **small("PPO", eval_every=10))
    train(20)  # Tracking may begin late
    train(40, track=track)
    with pytest.raises(RuntimeError):
        train(100, track=track, callback=crash)
    history = train(100, track=track).history
    assert np.allclose(sorted(read(Path("run"))), history[["env_steps", "eval_return"]])
    assert history.equals(make("PPO", eval_every=10).learn(100).history)


def test_wandb_loses_no_row_to_a_failed_start_and_hears_of_a_crash(offline, monkeypatch):
    import wandb

    study = rl.Study(agents=["ES"], envs=[Point], seeds=1, steps=50, settings=small("ES"))
    with ThreadPoolExecutor(1) as executor:
        run = partial(rl.run_study, study, "study", executor=executor, progress=False)
        curves = run()
        with monkeypatch.context() as patch, pytest.raises(rl.StudyError):
            patch.setattr(wandb, "init", lambda **_: 1 / 0)
            run(track="wandb")
        run(track="wandb"), run(track="wandb")
    assert np.allclose(wandb_rows(next(Path("study").rglob("seed-0"))), curves[["env_steps", "eval_return"]])

    codes, finish = [], wandb.Run.finish
    monkeypatch.setattr(wandb.Run, "finish", lambda run, exit_code: codes.append(exit_code) or finish(run, exit_code))
    with pytest.raises(ZeroDivisionError):
        rl.train("ES", Point, 50, "run", track="wandb", callback=lambda agent: 1 / 0, **small("ES"))
    assert codes == [1]


RATES = dict.fromkeys(ES_FAMILY, "step_size") | dict.fromkeys(ON_POLICY, "lr") | dict.fromkeys(OFF_POLICY, "actor_lr")


@pytest.mark.parametrize(("name", "rate"), RATES.items())
def test_a_learning_rate_changes_only_if_allowed_and_is_recorded(name, rate):
    no_other_step = {"RepES": {"guide": 0}, "OccupancyES": {"bandit_weight": 0}}.get(name, {})
    train = partial(rl.train, name, Point, out="run", **small(name, **no_other_step))
    before = train(40, **{rate: 0.01})
    with pytest.raises(ValueError, match="allow_changes"):
        train(80, **{rate: 1e-12})
    with pytest.raises(ValueError, match="another folder"):
        train(80, **{rate: 1e-12}, seed=1, allow_changes=True)
    train(80, **{rate: 1e-12}, allow_changes=True)
    agent = train(120, **{rate: 1e-12})

    change = {"env_steps": before.env_steps, "name": rate, "old": 0.01, "new": 1e-12}
    assert agent.changes.to_dict("records") == json.loads(Path("run/run.json").read_text())["changes"] == [change]
    assert np.allclose(agent.policy.params, before.policy.params, atol=1e-7)


def test_the_evaluation_can_change_on_loading():
    make("PPO", eval_every=20).learn(50).save("agent.pt")
    with pytest.raises(ValueError, match="allow_changes=True"):
        rl.load("agent.pt", eval_every=15)
    agent = rl.load("agent.pt", env=Point, eval_every=15, allow_changes=True).learn(until=90)
    assert agent.history.env_steps.tolist() == [0, 20, 40, 60, 75, 90]
    assert np.array_equal(actions(agent), actions(make("PPO").learn(90)))


@pytest.mark.parametrize("name", AGENTS)
def test_sb3s_spellings_get_ours(name):
    cls = getattr(rl, name)
    with pytest.raises(ValueError, match="environment first"):
        cls("MlpPolicy", "Pendulum-v1")
    with pytest.raises(TypeError, match="Ours: steps"):
        make(name).learn(total_timesteps=10)
    with pytest.raises(ValueError, match="Ours: hidden"):
        cls(Point, policy_kwargs={"net_arch": [8]})
    if name in RATES:
        with pytest.raises(ValueError, match=f"Ours: .*{RATES[name]}"):
            cls(Point, learning_rate=0.1)


# Publishing

LABELS = [r"\input{x} 50% & $a_b^c$", "[1] ~#{ν}≤Δ", "_*a--b* <|>", 'é "q" `x\' !`', "λ=0.5×10⁻³ ± µ → x₁ ✓"]


def curves_of(agents=("old", "new"), envs=("Walk", "Hop")):
    rng = np.random.default_rng(0)
    rows = [
        (agent, env, seed, step, step * (1 + rank + 0.2 * rng.normal()))
        for env in envs
        for rank, agent in enumerate(agents)
        for seed in range(5)
        for step in (0, 50, 100)
    ]
    return pd.DataFrame(rows, columns=["agent", "env", "seed", "env_steps", "eval_return"])


@pytest.mark.parametrize("measure", ["final", "auc"])
def test_compare_gives_welchs_interval(measure):
    curves = curves_of()
    scores = curves.groupby(["env", "agent", "seed"]).eval_return.agg("last" if measure == "final" else "mean")
    for env, row in rl.compare(curves, "new", "old", measure).iterrows():
        welch = scipy.stats.ttest_ind(scores[env, "new"], scores[env, "old"], equal_var=False).confidence_interval()
        assert row.difference == pytest.approx(np.mean(welch))
        assert row.low > 0 and (row.low, row.high) == pytest.approx(tuple(welch))


def global_style():
    return {name: matplotlib.rcParams[name] for name in matplotlib.rcParams if name != "backend"}


def test_plots_draw_in_given_axes_and_leave_the_global_style_alone():
    from matplotlib import pyplot

    curves, agent = curves_of(envs=["Walk"]), make("ES").learn(60)
    plots = [partial(plot, curves) for plot in (rl.plot_curves, rl.plot_iqm, rl.plot_profiles)]
    plots += [partial(rl.plot_differences, curves, "new", "old"), partial(rl.plot_history, agent)]
    style, open_figures = global_style(), pyplot.get_fignums()
    for plot in plots:
        figure = Figure()
        ours, theirs = figure.subplots(2)
        assert plot(ax=ours) is figure and ours.lines and not theirs.lines and not figure.legends
        assert plot().axes[0].lines
    assert global_style() == style and pyplot.get_fignums() == open_figures


@pytest.fixture(scope="module")
def awkward_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    curves_of(LABELS[:2], LABELS[2:]).to_csv(folder / "curves.csv", index=False)
    style = global_style()
    rl.report(folder)
    assert global_style() == style
    return folder / "report"


def test_a_reports_pdfs_are_vectors_at_a_columns_width(awkward_report):
    files = {path.stem: path.read_bytes() for path in awkward_report.glob("*.pdf")}
    assert files.keys() == {"curves", "iqm", "profiles", "differences-1"}
    for content in files.values():
        assert float(re.search(rb"/MediaBox \[ 0 0 (\S+)", content)[1]) == 3.25 * 72
        assert b"/Subtype /Image" not in content and b"/Type3" not in content


@pytest.mark.skipif(not shutil.which("pdflatex") or not shutil.which("pdftotext"), reason="needs LaTeX and Poppler")
def test_the_table_compiles_and_its_labels_stay_text(awkward_report):
    shutil.copy(awkward_report / "table.tex", ".")
    preamble = r"\documentclass{article}\usepackage[landscape,margin=1cm]{geometry}\usepackage{booktabs}"
    Path("paper.tex").write_text(preamble + r"\begin{document}\input{table}\end{document}")
    latex = subprocess.run(["pdflatex", "-halt-on-error", "-no-shell-escape", "paper"], capture_output=True, input=b"")
    assert latex.returncode == 0, latex.stdout[-800:]
    text = subprocess.run(["pdftotext", "-layout", "paper.pdf", "-"], capture_output=True).stdout.decode()
    for piece in [r"\input{x} 50% & $a", "[1]", "#{ν}≤", "*a--b* <|>", "[U+2713]"]:
        assert piece.replace(" ", "") in text.replace(" ", "")


# The command line and study files


@pytest.fixture
def command(capsys):
    def run(*args, status=0):
        assert main([str(arg) for arg in args]) == status, capsys.readouterr().err
        return capsys.readouterr()[bool(status)]

    return run


def test_the_command_compare(command):
    curves_of().to_csv("curves.csv", index=False)
    printed = command("compare", ".", "new", "old", "--measure", "auc")
    row = next(line.split() for line in printed.splitlines() if line.startswith("Hop"))
    assert np.allclose(np.float64(row[1:]), rl.compare(curves_of(), "new", "old", "auc").loc["Hop"], rtol=1e-3)
    assert "Did you mean 'new'" in command("compare", ".", "nw", "old", status=1)


def test_the_commands_evaluate_export_and_embed(command):
    import onnxruntime

    agent = rl.train("RepES", "toys:Point", 100, "run", env_kwargs={"length": 4}, **small("RepES"))
    printed = command("evaluate", "run/best.pt", "--episodes", 2, "--env", "toys:Point")
    assert float(printed.split()[2]) == pytest.approx(agent.best.eval_return, rel=1e-3)
    printed = command("evaluate", "run/checkpoint.pt", "--env", "toys:Point", "--env-kwargs", '{"length": 9}')
    wanted = rl.evaluate(agent, env_kwargs={"length": 9}).mean()
    assert float(printed.split()[2]) == pytest.approx(wanted, rel=1e-3)
    assert "--env" in command("evaluate", "run/best.pt", status=1)

    command("export", "run/best.pt", "policy.onnx")
    [found] = onnxruntime.InferenceSession("policy.onnx").run(None, {"obs": np.float32(OBS)})
    assert np.allclose(found, actions(agent.best), atol=1e-5)

    table = pd.read_csv(io.StringIO(command("embed", "run/checkpoint.pt", "run/best.pt", "run/checkpoint.pt")))
    assert np.allclose(table.filter(like="feature"), agent.embed([agent.best, agent]))
    assert table.file.map(Path).tolist() == [Path("run/best.pt"), Path("run/checkpoint.pt")]
    assert np.allclose(table.value, agent.value([agent.best, agent]))
    assert "buffers=False" in command("embed", "run/best.pt", status=1)


def test_the_commands_open_an_agent_of_your_own(command, monkeypatch):
    Path("homemade.py").write_text("import reprl_nb as rl\nclass Homemade(rl.ES): pass")
    monkeypatch.syspath_prepend(".")
    command("train", "homemade:Homemade", "CartPole-v1", "--steps", 1, "--out", "run")
    assert "Mean return" in command("evaluate", "run/best.pt", "--agent", "homemade:Homemade", "--sample")


def test_the_flags_init_encoder_track_and_allow_changes(command):
    source = make("RepES").learn(60)
    source.save("source.pt")
    flags = ["--directions", 2, "--top-directions", 2, "--threads", 1, "--eval-every", 25, "--eval-episodes", 2]
    flags += ["--init", "source.pt", "--encoder", "source.pt", "--track", "tensorboard"]
    train = partial(command, "train", "RepES", "toys:Point", "--out", "run", *flags)
    train("--steps", 50)
    assert "Ours: step_size" in train("--steps", 100, "--learning-rate", 0.5, status=1)
    assert "--allow-changes" in train("--steps", 100, "--step-size", 0.5, status=1)
    train("--steps", 100, "--step-size", 0.5, "--allow-changes")
    curve = pd.read_csv("run/curve.csv")
    assert curve.eval_return[0] == pytest.approx(rl.evaluate(source, 2).mean())
    assert np.allclose(sorted(tensorboard_rows(Path("run"))), curve[["env_steps", "eval_return"]])
    assert command("embed", "run/checkpoint.pt", "--encoder", "source.pt").count("\n") == 2


def test_a_study_files_init_track_and_allow_changes():
    source = make("ES").learn(60)
    source.save("source.pt")

    def run(steps, step_size, more=""):
        Path("study.toml").write_text(f"""{more}
            seeds = 1
            steps = {steps}
            track = "tensorboard"
            agents = ["ES"]
            envs = [{{ id = "toys:Point", kwargs = {{ length = 4 }} }}]
            settings = {{ init = "source.pt", step_size = {step_size}, eval_every = 50, eval_episodes = 2 }}
        """)
        with ThreadPoolExecutor(1) as executor:  # A process would take longer to start than the run takes
            return rl.run_study("study.toml", "study", executor=executor, progress=False)

    assert run(50, 0.1).eval_return[0] == pytest.approx(rl.evaluate(source, 2, env_kwargs={"length": 4}).mean())
    with pytest.raises(ValueError, match="allow_changes"):
        run(1000, 0.2)
    curves = run(1000, 0.2, "allow_changes = true")
    [folder] = Path("study").glob("runs/*/*/seed-0")
    assert np.allclose(sorted(tensorboard_rows(folder))[: len(curves)], curves[["env_steps", "eval_return"]])
    assert json.loads(Path("study/study.json").read_text())["changed"] == ["ES on toys:Point, seed 0"]
