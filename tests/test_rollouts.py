"""The two rollout paths, workers, and our environments."""

import gymnasium as gym
import numpy as np
import psutil
import pytest
from gymnasium.utils.env_checker import check_env
from toys import Point, make

import reprl_nb as rl
from reprl_nb.envs.ids import SPARSE_TASKS
from reprl_nb.experience.batched import BATCHED_TASKS, BatchRunner, make_runner
from reprl_nb.experience.rollouts import GymRunner


@pytest.mark.parametrize("task", BATCHED_TASKS)
def test_the_batched_path_gives_gymnasiums_episodes(task):
    population = rl.ES(task, directions=2, noise_std=0.5).ask()
    fast, general = make_runner(task, 150, threads=2), GymRunner(task, 150)
    assert isinstance(fast, BatchRunner)
    for ours, theirs in zip(fast.run(population, range(4)), general.run(population, range(4)), strict=True):
        np.testing.assert_array_equal(ours.obs, theirs.obs)
        np.testing.assert_allclose(ours.rewards, theirs.rewards, atol=1e-6)
        assert ours.terminated == theirs.terminated


def test_a_modified_task_takes_the_general_path(monkeypatch):
    assert isinstance(make_runner(lambda: rl.make_env("Hopper-v5", healthy_reward=2)), GymRunner)
    monkeypatch.setitem(gym.registry["Hopper-v5"].kwargs, "healthy_reward", 2)
    assert isinstance(make_runner("Hopper-v5"), GymRunner)


def test_threads_do_not_change_the_result():
    one, two = (rl.ES("Hopper-v5", threads=threads, eval_episodes=0).learn(1500) for threads in (1, 2))
    np.testing.assert_array_equal(one.params, two.params)


def test_workers_run_a_task_from_a_cell_and_exit(python):
    children = python("""
import gymnasium as gym, numpy as np, psutil, reprl_nb as rl, toys
class Mine(toys.Point):
    def reward(self): return -abs(self.x).sum()
gym.register("Mine-v0", "__main__:Mine", max_episode_steps=7)
alone, shared = (rl.ES("Mine-v0", workers=workers).learn(500) for workers in (1, 2))
assert alone.params.any() and np.array_equal(alone.params, shared.params)
print(*(child.pid for child in psutil.Process().children()))
""")
    pids = [int(pid) for pid in children.split()]
    assert len(pids) >= 2
    alive = psutil.wait_procs([psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)], timeout=5)[1]
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


@pytest.mark.filterwarnings("ignore::UserWarning")  # About the unbounded observations and the wrappers
@pytest.mark.parametrize("body", SPARSE_TASKS)
def test_sparse_tasks_pass_gymnasiums_checks(body):
    check_env(rl.make_env(f"Sparse{body}-v0"), skip_render_check=True)
    assert np.isfinite(rl.evaluate(rl.ES(f"Sparse{body}-v0", max_episode_steps=5), 1)).all()


def test_a_seeded_minatar_episode_repeats():
    env = rl.make_env("MinAtar/Breakout-v1")

    def play(seed, earlier_action):
        env.reset(seed=99)
        for _ in range(3):
            env.step(earlier_action)
        env.reset(seed=seed)
        return env.step(0)[0]

    for seed in range(40):  # An action sticks one time in ten
        np.testing.assert_array_equal(play(seed, 1), play(seed, 2))


def test_es_actions_span_uneven_bounds():
    agent = make("ES", lambda: Point(low=2, high=10), directions=50, noise_std=1)
    actions = agent.ask().act(np.ones((100, 2)))
    assert (actions.min(), actions.max()) == (2, 10)
    np.testing.assert_array_equal(agent.predict(np.ones(2))[0], [6, 6])
