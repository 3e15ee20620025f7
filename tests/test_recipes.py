"""Every copy of a task, in any process, is the task that the user gave."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import mujoco
import numpy as np
import pytest
import toys
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TimeLimit
from toys import Constant, Point, Valve, make, small

import reprl_nb as rl

FAMILIES = ["ES", "PPO", "TD3"]


@pytest.fixture
def moon(monkeypatch):
    """The stock id of the pendulum now stands for another task. Gives the returns of doing nothing there."""
    spec = replace(gym.spec("Pendulum-v1"), kwargs={"g": 1.6}, max_episode_steps=9)
    returns = rl.evaluate(rl.ES("Pendulum-v1", env_kwargs={"g": 1.6, "max_episode_steps": 9}), 2)
    monkeypatch.setitem(gym.registry, "Pendulum-v1", spec)
    return returns


def test_workers_play_the_scripts_registration_inside_its_wrappers_and_pass_on_warnings(moon):
    def env():
        huge = gym.wrappers.TransformReward(gym.make("Pendulum-v1", max_episode_steps=-1), lambda r: 2.0**60 * r)
        return TimeLimit(huge, 9)

    with closing(rl.ES(env, workers=2)) as agent, pytest.warns(UserWarning, match="beyond 1e15"):
        assert np.array_equal(rl.evaluate(agent, 2), 2.0**60 * moon)


def test_a_studys_process_runs_the_callers_tasks_or_refuses_and_its_warnings_are_heard(moon, monkeypatch):
    class Grumbling(Constant):
        def step(self, action):
            return (super().step(action)[0], 1e20, False, self.t == 5, {})

    def noisy(self):
        return np.random.normal()  # noqa: NPY002

    monkeypatch.setitem(gym.registry, "Mine-v0", gym.envs.registration.EnvSpec("Mine-v0", Grumbling))
    monkeypatch.setattr(toys.Point, "reward", noisy)  # A new process imports the original
    study = rl.Study(agents=["ES"], envs=["Pendulum-v1", "Mine-v0", Point], seeds=1, steps=25, settings=small("ES"))
    failure = r"1 of 3 runs failed.\s+ES on Point.*differently in a worker"
    with pytest.warns(UserWarning, match="ES on Mine-v0, seed 0.*1e15"), pytest.raises(rl.StudyError, match=failure):
        rl.run_study(study, "study", workers=1, progress=False)
    first = rl.read_curves("study/curves.csv").groupby("env").eval_return.first()
    assert first.to_dict() == pytest.approx({"Pendulum-v1": moon.mean(), "Mine-v0": 5e20})

    with pytest.raises(ValueError, match="failed, such as ES on Point"):
        rl.read_curves("study")
    with pytest.warns(UserWarning, match="Left out"):
        summary = rl.report("study")["summary"].set_index("env")
    assert summary.missing_seeds.to_dict() == {"Pendulum-v1": 0, "Mine-v0": 0, "Point": 1}
    assert "beyond 1e15" in Path("study/report/index.html").read_text("utf-8")


def test_an_agent_and_its_file_keep_to_the_registration_that_it_was_made_with(moon, monkeypatch):
    agent = rl.ES("Pendulum-v1")
    agent.save("agent.pt")
    assert np.array_equal(rl.evaluate(rl.load("agent.pt"), 2), moon)
    monkeypatch.setitem(gym.registry, "Pendulum-v1", replace(gym.spec("Pendulum-v1"), kwargs={}))
    assert np.array_equal(rl.evaluate(agent, 2), moon) and gym.spec("Pendulum-v1").kwargs == {}
    rl.load("agent.pt").save("again.pt")
    with pytest.raises(ValueError, match="registered in another way"):
        rl.evaluate(rl.load("again.pt"))
    assert not np.array_equal(rl.evaluate(rl.load("agent.pt", env="Pendulum-v1"), 2), moon)


def configured(config, lock=None):
    return Valve(best=config.pop("best", 0.0), slope=0)


@pytest.mark.parametrize("name", FAMILIES)
def test_each_copy_gets_its_own_arguments(name):
    kwargs = {"config": {"best": 7.0}, "lock": threading.Lock()}
    agent = make(name, configured, env_kwargs=kwargs)
    assert kwargs["config"].pop("best") == 7.0  # Nor does a later edit of ours reach it
    assert agent.learn(50).history.equals(make(name, lambda: Valve(best=7.0)).learn(50).history)


def test_copies_that_are_different_tasks_are_refused():
    config = {"best": 7.0}
    with pytest.raises(ValueError, match="different tasks"):
        make("ES", lambda: configured(config))


class OneWorld(Point):
    x = property(lambda self: OneWorld.world, lambda self, x: setattr(OneWorld, "world", x))


@pytest.mark.parametrize(("name", "alone"), [("PPO", {"envs": 1}), ("SAC", {})])
def test_copies_that_disturb_one_another_are_refused_unless_one_plays_at_a_time(name, alone):
    with pytest.raises(ValueError, match="disturb one another"):
        make(name, OneWorld).learn(30)
    one, usual = (make(name, env, eval_episodes=0, **alone).learn(30) for env in (OneWorld, Point))
    assert np.array_equal(one.policy.params, usual.policy.params)


@pytest.mark.parametrize("name", FAMILIES)
def test_gymnasiums_normalisers_leave_one_task_that_resumes(name):
    def env():
        return NormalizeReward(NormalizeObservation(Point()))

    with pytest.warns(UserWarning, match="NormalizeObservation changes as it runs, so it is switched off"):
        make(name, env).learn(40).save("agent.pt")
        resumed = rl.load("agent.pt", env=env).learn(until=80)
    np.testing.assert_allclose(resumed.history.eval_return, make(name).learn(80).history.eval_return, rtol=1e-3)


def test_other_wrappers_that_learn_are_refused():
    class Fading(gym.RewardWrapper):
        seen = 0

        def reward(self, reward):
            self.seen += 1
            return reward / self.seen

    with pytest.raises(ValueError, match="Fading changes as it runs"):
        make("PPO", lambda: gym.wrappers.RecordEpisodeStatistics(Fading(Point())))
    with pytest.raises(ValueError, match="another wrapper relies"):
        make("PPO", lambda: gym.wrappers.ClipReward(NormalizeReward(Point()), -10, 10))


def test_minatar_under_your_own_wrapper_forgets_the_last_episode():
    rl.make_env("MinAtar/Breakout-v1")
    env = rl.ES(lambda: TimeLimit(gym.make("MinAtar/Breakout-v1"), 50)).env_maker()()
    env.unwrapped.game.last_action = 3
    env.reset(seed=0)
    assert env.unwrapped.game.last_action == 0


def test_the_batched_path_gives_way_to_a_mujoco_callback():
    agents = [rl.ES(env, max_episode_steps=10) for env in ("Swimmer-v5", lambda: gym.make("Swimmer-v5"))]
    calm = [rl.evaluate(agent, 2) for agent in agents]
    mujoco.set_mjcb_passive(lambda model, data: data.qfrc_passive.fill(3.0))
    try:
        fast, general = (rl.evaluate(agent, 2) for agent in agents)
    finally:
        mujoco.set_mjcb_passive(None)
    assert np.array_equal(fast, general) and not np.allclose(fast, calm[0])


def test_a_worker_in_another_folder_starts_from_the_callers_init(monkeypatch, tmp_path):
    class Elsewhere(ThreadPoolExecutor):
        def submit(self, *args):
            monkeypatch.chdir(tmp_path / "study")
            return super().submit(*args)

    source = make("ES").learn(100)
    source.save("start.pt")
    study = rl.Study(agents=["ES"], envs=[Point], seeds=1, steps=25, settings=small("ES", init="start.pt"))
    with Elsewhere(1) as executor:
        curves = rl.run_study(study, "study", executor=executor, progress=False)
    assert curves.eval_return[0] == pytest.approx(rl.evaluate(source, 2).mean())


def test_the_bipedal_walkers_episode_does_not_depend_on_the_one_before():
    pytest.importorskip("Box2D")
    agent = rl.PPO("BipedalWalker-v3", max_episode_steps=40)
    with closing(gym.make("BipedalWalker-v3")) as stock, closing(rl.make_env("BipedalWalker-v3")) as ours:
        played = []
        for env in (stock, ours, ours, ours):
            env.reset(seed=0)
            played.append([env.step(np.sin([step, 2 * step, 3, 4]))[1] for step in range(60)])
    assert played[1:] == played[:1] * 3
    assert agent.learn(1).env_steps
