"""No number is lost in a type, a unit or an offset."""

from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from toys import AGENTS, Point, Sampled, Valve, make

import reprl_nb as rl
from reprl_nb.lab.cli.command_line import main

Sloped = partial(Valve, slope=0.4)


@pytest.mark.parametrize("name", AGENTS)
def test_a_huge_offset_teaches_what_a_large_one_does(name):
    large, huge = (make(name, partial(Sloped, origin=origin)).learn(100) for origin in (1e6, 1.7e9))
    np.testing.assert_allclose(huge.policy.params, large.policy.params, atol=2e-3)
    actions = huge.predict(1.7e9 + np.array([[-1.0, 0], [1, 0]]))[0]
    assert actions[0] != actions[1]


def test_an_offset_is_learnt_and_goes_wherever_the_policy_does():
    env = partial(Sloped, origin=1.7e9)
    agent = rl.ES(env, eval_episodes=0).learn(15_000)
    assert rl.evaluate(agent).mean() > -0.3  # A policy that ignores its observation scores -1
    agent.save("agent.pt")
    agent.export("policy.onnx")
    obs = 1.7e9 + np.array([[-0.5, 0], [0.5, 0]])
    found = [rl.load("agent.pt").predict(obs)[0], agent.to_module()(torch.tensor(obs))]
    found += [rl.PPO(env, init=init).predict(obs)[0] for init in ("agent.pt", agent.to_module())]
    found += onnxruntime.InferenceSession("policy.onnx").run(None, {"obs": obs})
    for actions in found:
        np.testing.assert_allclose(actions, agent.predict(obs)[0], atol=1e-4)


def test_ask_and_tell_find_the_offset():
    env = Sloped(origin=1.7e9)
    agent = rl.ES(rl.Spaces(env.observation_space, env.action_space))
    for _ in range(60):
        population, episodes = agent.ask(), []
        for policy, seed in zip(population, population.seeds, strict=True):
            obs = env.reset(seed=seed)[0]
            action = policy(obs)
            episodes.append(rl.Episode([obs], [action], [env.step(action)[1]]))
        agent.tell(episodes)
    assert rl.evaluate(agent, env=lambda: env).mean() > -0.6


@pytest.mark.parametrize("name", ["ES", "PPO", "TD3", "SACGOPE"])
def test_rewards_too_small_for_32_bits_teach_what_larger_ones_do(name):
    small, tiny = (make(name, partial(Valve, reward=2.0**power)).learn(80) for power in (-20, -300))
    np.testing.assert_allclose(tiny.policy.params, small.policy.params, atol=1e-5)


@pytest.mark.parametrize("name", ["PPO", "TD3", "SACGOPE"])
def test_a_constant_added_to_the_reward_changes_nothing_that_is_learnt(name):
    def shifted(offset):
        return lambda: gym.wrappers.TransformReward(Sloped(), lambda reward: reward + offset)

    large, larger = (make(name, shifted(offset)).learn(80) for offset in (50, -2000))
    np.testing.assert_allclose(large.policy.params, larger.policy.params, atol=2e-3)


def test_a_box_in_a_dict_keeps_fractions_whatever_it_declares():
    spaces = rl.Spaces(Dict(at=Box(-9, 9, (2,), np.int32), time=Box(0, 2e9, (1,))), Discrete(2))
    assert spaces.flatten({"at": [0.5, -0.25], "time": [1.7e9 + 1]}).tolist() == [0.5, -0.25, 1.7e9 + 1]


@pytest.mark.parametrize(
    "space", [Discrete(3, start=1, dtype=np.int32), MultiDiscrete([3, 2], dtype=np.uint8)], ids=str
)
@pytest.mark.parametrize("name", ["RepES", "PPO"])
def test_actions_have_their_spaces_type_also_after_loading(name, space):
    env = partial(Sampled, Box(-1, 1, (2,)), space)
    make(name, env).learn(30).save("agent.pt")
    loaded = rl.load("agent.pt", env=env).learn(30)
    assert (
        loaded.predict(np.zeros(2))[0].dtype == space.dtype
        and np.isfinite(rl.evaluate(loaded.to_module(), env=env)).all()
    )


@pytest.mark.parametrize(("offset", "shown"), [(0, "0.0031"), (1000, "1000.003")])
def test_small_returns_and_small_differences_are_shown(offset, shown):
    rows = [("A", "Task", seed, 10, offset + 0.003 + 0.0001 * seed) for seed in range(3)]
    pd.DataFrame(rows, columns=["agent", "env", "seed", "env_steps", "eval_return"]).to_csv("curves.csv", index=False)
    rl.report(".")
    assert all(shown in Path("report", name).read_text("utf-8") for name in ("index.html", "table.tex"))


def test_the_command_line_shows_a_small_return(capsys):
    main(["train", "ES", "toys:Valve", "--env-kwargs", '{"reward": 1e-3}', "--steps", "0", "--out", "run"])
    assert "returns -0.0025 " in capsys.readouterr().out


def test_evaluating_many_episodes_keeps_few_at_once():
    class Counting(rl.Policies):
        def select(self, rows):
            sizes.append(len(self.params[rows]))
            return super().select(rows)

    sizes = []
    returns = rl.evaluate(Counting(**vars(make("ES").policy)), 100, env=Point)
    assert max(sizes) == 16 and np.array_equal(returns, rl.evaluate(lambda obs: np.float32([0, 0]), 100, env=Point))


def test_bounds_that_stand_for_none_are_refused_by_agents_that_need_them():
    with pytest.raises(ValueError, match="finite bounds"):
        make("TD3", lambda: gym.Wrapper(Point(-3e38, 3e38))).learn(1)


@pytest.mark.parametrize(
    ("env", "settings", "lr"),
    [
        ("Pendulum-v1", {}, 7e-4),
        ("CartPole-v1", {}, 1e-3),
        ("CartPole-v1", {"lr": 7e-4}, 7e-4),
        ("CartPole-v1", {"preset": "paper"}, 3e-4),
        ("MinAtar/Breakout-v1", {}, 5e-3),
    ],
)
def test_the_default_rate_for_discrete_actions_yields_to_any_other(env, settings, lr):
    rl.PPO(env, **settings).save("agent.pt")
    assert rl.load("agent.pt").settings.lr == lr
