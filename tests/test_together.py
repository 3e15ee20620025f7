"""PPO's environments in several processes, or in a vector environment."""

from contextlib import closing
from functools import partial

import gymnasium as gym
import numpy as np
import psutil
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorWrapper
from toys import Fragile, Point, Shelves, make

import reprl_nb as rl


def test_workers_change_no_result_even_across_a_resume(tmp_path):
    settings = {"envs": 3, "eval_episodes": 0, "chunk_steps": 4}
    with closing(make("RepPG", Shelves, **settings).learn(24)) as agent:
        agent.save(tmp_path / "agent.pt")
        with closing(rl.load(tmp_path / "agent.pt", env=Shelves, workers=2).learn(48)) as shared:
            [worker] = shared.streams.copies.workers
            assert np.array_equal(shared.policy.params, agent.learn(48).policy.params) and not shared.inexact_resumes
    assert not psutil.pid_exists(worker.process.pid)


def test_a_workers_fault_is_raised_and_training_can_go_on():
    with closing(make("PPO", Point, workers=2, eval_episodes=0).learn(10)) as agent:
        [worker] = agent.streams.copies.workers
        with pytest.raises(AssertionError) as caught:
            agent.streams.copies.envs[1].step(np.full(2, 9))
        assert "In a worker" in caught.value.__notes__[0]
        worker.process.terminate()
        with pytest.raises(RuntimeError, match="A worker died"):
            agent.learn(10)
        assert np.array_equal(agent.learn(until=30).policy.params, make("PPO").learn(30).policy.params)


class Counter(gym.Env):
    """Shows its step, and pays 1. It terminates after two steps, or is cut after three."""

    observation_space = gym.spaces.Box(0, 9, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, length):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.t += 1
        return np.float32([self.t]), 1.0, self.t == self.length == 2, self.t == 3, {"is_success": self.t > 1}


def vector(*makers, mode=AutoresetMode.NEXT_STEP):
    return VectorWrapper(SyncVectorEnv(makers, autoreset_mode=mode))


@pytest.mark.parametrize("mode", AutoresetMode)
def test_each_autoreset_mode_gives_the_tasks_own_steps(mode):
    agent = rl.PPO(partial(vector, partial(Counter, 2), partial(Counter, 3), mode=mode), chunk_steps=12)
    steps, chunk = agent.collect()
    assert steps == (17 if mode == AutoresetMode.NEXT_STEP else 24)
    for copy, length in enumerate([2, 3]):
        taken = ~chunk.void[:, copy]
        times = np.arange(taken.sum()) % length
        assert np.array_equal(chunk.obs[:-1, copy, 0][taken], times)
        assert np.array_equal(chunk.ended[taken, copy], times == length - 1)
    assert not chunk.terminated[:, 1].any() and {(copy, obs[0]) for (_, copy), obs in chunk.finals.items()} == {(1, 3)}
    assert set(chunk.returns) == {2, 3}
    assert agent.learn(0).history[["eval_return", "eval_is_success"]].iloc[0].tolist() == [2, 1]


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_vector_environments_masks_are_obeyed(mode):
    assert make("RepPG", partial(vector, Shelves, Shelves, mode=mode)).learn(60).history.eval_return.notna().all()


def test_a_batched_simulator_is_learnt_and_its_resume_is_called_inexact(tmp_path):
    env = partial(gym.make_vec, "CartPole-v1", 16, "vector_entry_point")
    agent = rl.PPO(env, chunk_steps=64, eval_episodes=0).learn(12_000)
    assert rl.evaluate(agent, 5, env="CartPole-v1").mean() > 150
    assert not agent.learn(1).inexact_resumes
    agent.save(tmp_path / "agent.pt")
    with pytest.warns(UserWarning, match="inexact"):
        assert rl.load(tmp_path / "agent.pt", env=env).learn(1).inexact_resumes == [agent.env_steps]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rl.SAC(partial(vector, Point)), "takes no vector environment"),
        (lambda: rl.PPO(partial(vector, Point), envs=3).learn(1), "has 1 copies, but envs=3"),
        (lambda: rl.PPO(partial(vector, Point), max_episode_steps=3).learn(1), "its own time limit"),
        (lambda: rl.PPO(lambda: gym.wrappers.vector.NormalizeReward(vector(Point))), "changes as it runs"),
        (
            lambda: rl.PPO(lambda: SyncVectorEnv([lambda: gym.wrappers.NormalizeObservation(Point())])),
            "changes as it runs",
        ),
        (lambda: rl.PPO(partial(vector, Fragile), eval_episodes=0).learn(1), "NaN or infinite reward"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
