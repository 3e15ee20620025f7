"""Each quick way gives what the plain way does, in little memory."""

import tracemalloc
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

import reprl_nb as rl

ACTIONS = [Box(-2, 3, (2,)), Box(0, 1, (2, 2)), Discrete(3, start=5), MultiDiscrete([2, 3]), MultiBinary(2)]


def peak(function):
    tracemalloc.start()
    function()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


@pytest.mark.parametrize("hidden", [(), (4,)])
@pytest.mark.parametrize("actions", ACTIONS, ids=str)
def test_an_episodes_actor_acts_as_the_set_does(actions, hidden):
    rng = np.random.default_rng(0)
    spaces = rl.Spaces(Box(-9, 9, (3,)), actions)
    layout = rl.Layout((3, *hidden, spaces.action_dim))
    plain = rl.Policies(spaces, layout, 3 * layout.init(rng), rng.normal(size=3), np.array([0.5, 2, np.inf]))
    for policy in (plain, replace(plain, squash=not spaces.discrete)):
        for obs in rng.normal(size=(20, 3)):
            action = policy.actor(None)(obs, None)
            assert action in actions and action.dtype == actions.dtype
            np.testing.assert_allclose(action, policy.act(obs[None])[0], atol=1e-6)


def test_a_batch_is_flattened_as_gymnasium_flattens_each():
    space = Dict(a=Discrete(3, start=1), b=Tuple([Box(0, 1, (2, 2)), MultiDiscrete([2, 3])]), c=MultiBinary(2))
    batches = gym.vector.utils.batch_space(space, 5)
    batch = batches.sample()
    wanted = [gym.spaces.flatten(space, obs) for obs in gym.vector.utils.iterate(batches, batch)]
    np.testing.assert_allclose(rl.Spaces(space, Discrete(2)).flatten_batch(batch)[0], wanted)


@pytest.mark.parametrize("cls", [rl.PPO, rl.SAC, rl.RepAC, rl.ES])
def test_predict_copies_no_weights_and_agrees_with_the_policy(cls):
    agent = cls("Pendulum-v1", hidden=(512, 512), eval_episodes=0)
    obs = np.random.default_rng(0).normal(size=(50, 3))
    np.testing.assert_allclose(agent.predict(obs)[0], agent.policy.predict(obs)[0], atol=1e-5)
    assert peak(lambda: agent.predict(obs[0])) < 100_000
    agent.policy.params[:] = 0  # A copy
    assert agent.predict(obs)[0].any()


def test_predict_follows_a_subclasss_own_policy():
    class Still(rl.SAC):
        def current_policy(self):
            policy = super().current_policy()
            return replace(policy, params=0 * policy.params)

    assert not Still("Pendulum-v1").predict(np.ones(3))[0].any()


def test_evaluating_more_episodes_takes_no_more_memory():
    agent = rl.ES("Pendulum-v1", hidden=(128, 128), max_episode_steps=5)
    few, many = (peak(lambda count=count: rl.evaluate(agent, count)) for count in (32, 200))
    assert many < 1.2 * few


def test_saving_copies_no_large_array():
    agent = rl.ES("Pendulum-v1")
    agent.table = np.ones(4_000_000)
    assert peak(lambda: agent.save("agent.pt")) < agent.table.nbytes / 10
    assert np.array_equal(rl.load("agent.pt").table, agent.table)


@pytest.mark.parametrize("encoder", ["kernel", "critic"])
def test_a_list_is_embedded_as_each_of_its_members_is(encoder):
    agent = rl.RepES("Pendulum-v1", encoder=encoder, directions=2, eval_episodes=0).learn(1)
    earlier = agent.ask()
    later = agent.learn(1).ask()
    members = [each.select([row]) for each in (earlier, later) for row in range(3)] + list(later.params)
    np.testing.assert_allclose(agent.embed(members), np.vstack([agent.embed(each) for each in members]), atol=1e-5)


def test_short_episodes_share_a_round():
    def last_round(**settings):
        return rl.RepRL("FrozenLake-v1", encoder="kernel", eval_episodes=0, **settings).learn(3000).rounds.env_steps

    assert last_round().diff().iloc[-3:].mean() > 150
    assert last_round(episodes=1).diff().median() < 100
