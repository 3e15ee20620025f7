"""What is particular to RepAC. The tests of every agent cover the rest."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from toys import Flat, Point, Valve, make

import reprl_nb as rl


def critics_value(agent, steps=0):
    return agent.payments.unit * agent.embed()[0] @ agent.greedy.readout().numpy() + agent.payments.origin * steps


class Lottery(Valve):
    """Pays `mean` plus noise at each of five steps, whatever is done."""

    def __init__(self, mean, spread):
        super().__init__()
        self.mean, self.spread = mean, spread

    def step(self, action):
        obs, _, *rest = super().step(action)
        return obs, self.mean + self.spread * self.np_random.normal(), *rest


@pytest.mark.parametrize(("mean", "spread"), [(1e-6, 2e-7), (-1e6, 1e4)])
@pytest.mark.parametrize(
    ("gamma", "steps"),
    [(0.5, 2), (0.9, np.mean([(1 - 0.9**left) / 0.1 for left in range(1, 6)]))],
    ids=["a distant time limit is ignored", "a near one ends the return"],
)
def test_the_critic_has_its_closed_form(gamma, steps, mean, spread):
    agent = make("RepAC", partial(Lottery, mean, spread), gamma=gamma, optimist_share=0, recency=1, buffer_size=500)
    assert critics_value(agent.learn(600), steps) == pytest.approx(mean * steps, rel=0.1)
    assert agent.value()[0] == pytest.approx(5 * mean, rel=0.1)


def test_a_score_at_a_distant_time_limit_is_paid_once():
    class Scored(Valve):
        def step(self, action):
            _, _, terminated, truncated, info = super().step(action)
            return np.array([self.t, 0.0]), float(truncated), terminated, truncated, info

    agent = make("RepAC", partial(Scored, length=12), gamma=0.9, optimist_share=0, recency=1, tau=0.5).learn(1000)
    assert critics_value(agent) == pytest.approx(np.mean(0.9 ** np.arange(12)), rel=0.15)


def test_the_optimist_plays_alone_for_no_reward_and_seldom_for_a_dense_one():
    flat = make("RepAC", Flat).learn(100)
    assert flat.history.optimist_share.iloc[-1] == 1 and flat.greedy.updates == 0 < flat.optimist.updates
    dense = make("RepAC", lambda: gym.wrappers.TransformReward(Valve(length=40), lambda miss: miss + 2)).learn(800)
    assert 0 < dense.optimist.updates < 0.25 * dense.greedy.updates


def test_a_rare_sale_is_made_and_not_waited_beside():
    class Shop(gym.Env):
        observation_space = gym.spaces.Box(0, 1, (1,))
        action_space = gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.item = self.t = 0
            return np.float32([0]), {}

        def step(self, action):
            sold = self.item * action
            self.item = int(self.item > sold or self.np_random.random() < 0.02)
            self.t += 1
            return np.float32([self.item]), float(sold), False, self.t == 250, {}

    agent = make("RepAC", Shop, batch_size=128, train_every=4, buffer_size=4000, eval_episodes=0).learn(4000)
    assert agent.predict(np.ones(1))[0] == 1


def test_the_control_differs_by_the_widths_alone():
    def params(**settings):
        return make("RepAC", **settings).learn(100).policy.params

    assert np.array_equal(params(optimism=0), params(state_weight=0, policy_weight=0))
    runs = [params(), params(optimism=0), params(state_weight=0), params(policy_weight=0), params(features="random")]
    assert len(np.unique(runs, axis=0)) == 5


def test_the_width_is_large_away_from_the_replay_and_looking_changes_nothing():
    agent = make("RepAC", buffer_size=500).learn(300)
    near, far = agent.width(np.array([[0.0, 0], [30, -30]]))
    assert near < far and agent.width(np.zeros(2)) == pytest.approx([near], abs=1e-3)
    assert np.array_equal(agent.learn(until=350).policy.params, make("RepAC", buffer_size=500).learn(350).policy.params)


def test_the_file_stops_growing_once_the_replay_is_full(tmp_path):
    agent = make("RepAC", eval_every=10_000)
    for steps in (500, 1000):
        agent.learn(until=steps).save(tmp_path / f"{steps:04}.pt")
    assert (tmp_path / "1000.pt").stat().st_size <= (tmp_path / "0500.pt").stat().st_size + 256


def test_it_plays_as_init_does_while_its_critics_catch_up_and_then_moves_at_once():
    source = make("RepAC").learn(100)
    obs = np.random.default_rng(0).normal(size=(20, 2))
    heir = make("RepAC", init=source, optimist_share=0, train_every=1000)
    heir.learn(1000, callback=lambda agent: not agent.greedy.updates)
    assert heir.greedy.updates == 2001
    np.testing.assert_allclose(heir.predict(obs)[0], source.predict(obs)[0], atol=1e-5)
    assert not np.allclose(heir.learn(1000).predict(obs)[0], source.predict(obs)[0], atol=1e-5)


def test_a_constant_under_a_reward_that_is_not_seen_at_first_changes_nothing():
    class Late(Valve):
        def step(self, action):
            obs, _, *rest = super().step(action)
            return obs, float(action[0] > 0 and obs[0] > 0.9), *rest

    def params(constant):
        agent = make("RepAC", lambda: gym.wrappers.TransformReward(Late(), lambda reward: reward + constant))
        assert agent.learn(1).payments.flat and not agent.learn(300).payments.flat
        return agent.policy.params

    assert np.array_equal(params(0), params(100))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rl.RepAC(Point, gamma=1), "gamma=1: Input should be less than 1"),
        (lambda: rl.RepAC(Point, critic_hidden=()), "critic_hidden"),
        (lambda: rl.RepAC(Point, train_freq=4), "Ours: train_every"),
        (lambda: rl.RepAC(Point).width(np.zeros(2)), "call learn first"),
        (lambda: rl.RepAC(Point).embed(), "call learn first"),
        (lambda: rl.RepAC(Point).learn(1).value(), "three or more policies"),
        (lambda: rl.RepAC(partial(Valve, 0, np.inf, best=3)), "finite bounds"),
        (lambda: rl.RepAC(Point).encoder, "Use embed"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
