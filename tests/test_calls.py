"""A call does what it says, or names the way; and the best policy is the best."""

import io
import signal
import threading
from concurrent.futures import Executor, Future
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image, ImageSequence
from toys import AGENTS, Point, Valve, make, small

import reprl_nb as rl


@pytest.mark.parametrize("name", AGENTS)
def test_the_last_policy_competes_for_the_best_and_a_pause_leaves_no_mark(name):
    settings = small(name, eval_every=1000)
    agent = rl.train(name, Valve, 120, "run", **settings)
    scores = [agent.history.eval_return.item(), rl.evaluate(agent, 2).mean()]
    assert scores[0] != scores[1]
    unbroken = make(name, Valve, eval_every=1000)
    assert unbroken.learn(40).learn(until=120).history.equals(agent.history)
    for best in (agent.best, unbroken.best, rl.load("run/checkpoint.pt").best, rl.load("run/best.pt").best):
        assert best.eval_return == rl.evaluate(best, 2, env=Valve).mean() == max(scores)


def test_a_short_run_keeps_what_it_learnt():
    rl.train("ES", Valve, 3000, "run")
    learnt = rl.evaluate(rl.load("run/best.pt", env=Valve)).mean()
    assert learnt > -1  # The untrained policy scores -2.5
    wrecked = rl.train("ES", Valve, 3500, "run", step_size=100, allow_changes=True)
    assert rl.evaluate(wrecked).mean() < learnt == rl.evaluate(rl.load("run/best.pt", env=Valve)).mean()


@pytest.mark.parametrize("change", [{"env_kwargs": {"offset": -0.5}}, {"eval_episodes": 7, "allow_changes": True}])
def test_the_best_earns_its_score_again_when_the_task_or_the_test_changes(change):
    env = partial(Valve, slope=0.3)
    make("ES", env).learn(400).save("agent.pt")
    rl.load("agent.pt", env=env, **change).save("agent.pt")
    agent = rl.load("agent.pt", env=env)
    for steps in (0, 400):
        best = agent.learn(steps).best
        assert best.eval_return == rl.evaluate(best, agent.settings.eval_episodes).mean()
    assert agent.changes.name.tolist() == [next(iter(change))]


@pytest.mark.parametrize("name", AGENTS)
def test_naming_a_default_changes_nothing(name):
    cls = getattr(rl, name)
    for task in (None, "SparseHopper-v0", "HalfCheetah-v5"):
        usual = cls.resolve(task, None, {})
        assert all(cls.resolve(task, None, {setting: value}) == usual for setting, value in usual)


def test_a_setting_of_another_algorithm_needs_that_one_named():
    with pytest.raises(ValueError, match="encoder='kernel'"):
        rl.RepES(Point, window=3)
    with pytest.raises(ValueError, match="bonus='return'"):
        rl.OccupancyES(Point, optimism=3)


def test_returns_alone_are_refused_by_a_critic_before_anything_changes():
    agent = make("RepES")
    with pytest.raises(ValueError, match="such as 'kernel'"):
        agent.tell(agent.ask().params.sum(1))
    assert agent.env_steps == 0 and agent.learn(1).env_steps == 28


def test_assignments_work_or_name_the_way():
    agent = make("PPO", Valve)
    for owner, name in [(agent, "lr"), (agent, "learning_rate"), (agent, "settings"), (agent.settings, "lr")]:
        with pytest.raises(AttributeError, match="allow_changes=True"):
            setattr(owner, name, 0.5)
    with pytest.raises(ValueError, match=r"agent = rl\.load"):
        agent.load("agent.pt")
    with pytest.raises(TypeError):
        agent.env_kwargs["length"] = 10
    before = rl.evaluate(agent, 1)
    agent.env_kwargs = {"length": 10}
    assert rl.evaluate(agent, 1) == pytest.approx(2 * before, rel=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rl.SAC(Point, train_freq=8), "Ours: train_every"),
        (lambda: rl.TD3(Point, gradient_steps=3), "no counterpart"),
        (lambda: rl.PPO(Point, log_std_init=-1), "Ours: initial_std"),
        (lambda: rl.RepES(Point, hidden=(10**9,), encoder="dws"), "^hidden would need"),
        (lambda: rl.train("ES", Point, 10, "run", checkpoint_every=-1), "checkpoint_every"),
        (
            lambda: rl.Spaces(gym.spaces.Dict(a=gym.spaces.Tuple([gym.spaces.Text(3)])), Point().action_space),
            r"\['a'\]\[0\] is a Text",
        ),
        (
            lambda: rl.run_study(
                rl.Study(agents=["ES"], envs=["CartPole-v1", {"id": Point, "label": " CartPole-v1"}], seeds=1), "out"
            ),
            "name of its own",
        ),
    ],
)
def test_an_error_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_one_interrupt_stops_a_study_whose_runs_have_not_begun():
    class Idle(Executor):
        def submit(self, *args):
            jobs.append(Future())
            threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
            return jobs[-1]

    jobs = []
    study = rl.Study(agents=["ES"], envs=[Point], seeds=1, steps=25, settings=small("ES"))
    with pytest.raises(KeyboardInterrupt):
        rl.run_study(study, "study", executor=Idle(), progress=False)
    assert jobs[0].cancelled()


@pytest.mark.parametrize("fps", [7, 30, 80])
def test_a_film_lasts_as_long_as_its_episode(fps):
    class Filmed(Point):
        render_mode = "rgb_array"

        def render(self):
            return np.full((2, 2, 3), self.t, np.uint8)

    Filmed.metadata = {"render_fps": fps}
    gif = Image.open(io.BytesIO(rl.record(rl.ES(partial(Filmed, length=2 * fps)), width=2).gif))
    assert sum([frame.info["duration"] for frame in ImageSequence.Iterator(gif)][:-1]) == 2000
