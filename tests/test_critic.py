"""RepES and RepRL on a critic's features, and the published recipes."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from toys import Constant, Point, make

import reprl_nb as rl

ALONE = {"es_weight": 0, "full_skill": 0, "directions": 8, "noise_std": 0.1, "train_every": 8, "eval_episodes": 0}
ALONE |= {"encoder_hidden": (32, 32), "td_steps": 1}


class Choice(gym.Env):
    """Pays for the action that the sign of the observation names."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,), np.float64)
    action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.t = self.np_random.normal(size=1), 0
        return self.x, {}

    def step(self, action):
        reward = float(action == 1 + (self.x[0] > 0))
        self.x, self.t = self.np_random.normal(size=1), self.t + 1
        return self.x, reward, False, self.t == 10, {}


def test_the_critic_alone_learns_continuous_actions():
    before = rl.evaluate(rl.RepES(Point, **ALONE), 30).mean()
    after = [rl.evaluate(rl.RepES(Point, seed=seed, **ALONE).learn(1700), 30).mean() for seed in range(3)]
    assert np.median(after) > 0.5 * before


@pytest.mark.parametrize("stochastic", [False, True])
def test_the_critic_alone_learns_discrete_actions(stochastic):
    assert rl.evaluate(rl.RepES(Choice, stochastic=stochastic, **ALONE).learn(1600), 30).mean() > 9


def test_rep_rl_learns_on_a_critic():
    settings = {"encoder_hidden": (32,), "noise_std": 0.1, "train_every": 2, "episodes": 1, "eval_episodes": 0}
    agent = rl.RepRL(Point, encoder="critic", **settings)
    before = rl.evaluate(agent, 30).mean()
    assert rl.evaluate(agent.learn(700), 30).mean() > 0.5 * before


@pytest.mark.parametrize(
    ("terminates", "gamma", "value"), [(True, 0.5, 1 / (1 - 0.5 * 4 / 5)), (False, 0.5, 2.0), (False, 0.9, 4.0951)]
)
def test_the_critic_learns_known_values(terminates, gamma, value):
    """Five rewards of 1. A distant time limit is bootstrapped, and a near one is read from the clock."""
    settings = {"gamma": gamma, "td_steps": 1, "train_every": 1, "encoder_lr": 0.01, "eval_episodes": 0}
    critic = make("RepES", partial(Constant, terminates), **settings).learn(400).bandit.representation
    psi = critic._expected_psi(critic.params, critic.scale, critic.probes[:1], 0 * critic.probe_times[:1], 0)
    weights, biases = critic.network.layers[-1]
    assert critic.value_scale.in_task_units(psi @ weights.mT + biases).item() == pytest.approx(value, rel=0.08)


class Contrary(rl.RepES):
    def bandit_slope(self, found):
        return -super().bandit_slope(found)


def test_a_wrong_critic_loses_its_weight_and_es_still_learns():
    settings = ALONE | {"es_weight": 1, "step_size": 0.03}
    guarded, trusting = (Contrary(Point, **settings | {"full_skill": skill}).learn(3400) for skill in (0.7, 0))
    untrained = rl.evaluate(rl.ES(Point), 30).mean()
    assert (
        guarded.rounds.skill.mean() < 0
        and guarded.rounds.bandit_share[5:].mean() < trusting.rounds.bandit_share.mean() / 2
    )
    assert rl.evaluate(guarded, 30).mean() > 0.6 * untrained > rl.evaluate(trusting, 30).mean()


def test_the_unit_of_reward_does_not_matter():
    def scaled():
        return gym.wrappers.TransformReward(Point(), lambda reward: 1024 * reward)

    np.testing.assert_allclose(*(make("RepES", env).learn(200).params for env in (Point, scaled)), atol=1e-4)


def test_an_encoder_or_a_rule_with_no_gradient_is_sampled():
    for settings in {"encoder": "rpr"}, {"rule": lambda posterior, features, rng: features @ posterior.mean}:
        agent = make("RepES", **settings).learn(60)
        assert agent.bandit.slope(agent.policy) is None and (agent.rounds.bandit_share > 0).any()


def test_the_authors_preset_is_what_their_code_does():
    settings = rl.RepES.resolve("Hopper-v5", "authors", {})
    expected = {"kl_weight": 0.001, "bandit_weight": 0.2, "gamma": 0.995, "encoder_lr": 3e-4, "ridge": 0.1}
    assert dict(settings).items() >= (expected | {"directions": 8, "guide": 0, "es_weight": None}).items()
    agent = make("RepES", Constant, preset="authors").learn(1)
    np.testing.assert_allclose(agent.bandit.memory.rounds[0]["targets"], (1 - 0.995**5) / 0.005)


def test_rep_pg_has_no_episodes_for_a_critic():
    with pytest.raises(ValueError, match="only RepES and RepRL"):
        make("RepPG", encoder="critic")
