"""Files and folders from the release of format 2 go on as they did there."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from released import outcome
from released_2 import FORMAT_2, RUNS, Costly, run_study, shortened
from toys import RELEASED, make

import reprl_nb as rl

OUTCOMES = dict(np.load(FORMAT_2 / "outcomes.npz"))


def assert_as_released(found, key, rtol=2e-3):
    np.testing.assert_allclose(found, OUTCOMES[key], rtol=rtol, atol=1e-4)


@pytest.mark.parametrize("name", RELEASED)
def test_a_file_acts_and_trains_on(name):
    agent = rl.load(FORMAT_2 / f"{name}.checkpoint", env=Costly)
    assert_as_released(agent.predict(np.eye(2))[0], f"{name} actions")
    assert_as_released(
        agent.value() if hasattr(agent, "value") else [], f"{name} value", 0.02 if name == "RepES" else 2e-3
    )
    agent.save("again.pt")
    found = [outcome(each.learn(40)) for each in (agent, rl.load("again.pt", env=Costly))]
    np.testing.assert_array_equal(*found)
    assert_as_released(found[0], f"{name} file")


def resume(name, steps=100, env=None, **changes):
    agent, usual, settings = RUNS[name]
    if not Path("run").exists():
        shutil.copytree(FORMAT_2 / "runs" / name, "run")
        shutil.copy(FORMAT_2 / "start.pt", ".")
    return rl.train(agent, env or usual, steps, "run", **settings | changes)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_resumes(name):
    resume(name, 50)
    resume(name, 75)
    agent = resume(name)
    assert_as_released(outcome(agent), f"{name} run")
    assert agent.changes.empty


def test_a_run_still_refuses_another_task():
    with pytest.raises(ValueError, match="different run"):
        resume("closure", env=shortened(5))
    shutil.rmtree("run")
    with pytest.raises(ValueError, match="different run"):
        resume("array", env_kwargs={"scale": np.array([1.0, 3.0]), "reward": 1e-4})


def test_a_run_notices_another_init():
    resume("init", 50)
    make("ES", seed=2).learn(30).save("start.pt")
    with pytest.raises(ValueError, match="init has changed"):
        resume("init")


def test_a_study_goes_on():
    shutil.copytree(FORMAT_2 / "study", "study")
    assert_as_released(run_study("study", steps=100, seeds=[0, 1]).eval_return, "study")


def test_a_ppo_file_follows_rewards_that_outgrow_its_unit():
    agent = rl.load(FORMAT_2 / "PPO.checkpoint", env=Costly)
    unit = agent.return_scale.unit
    rewards = np.full((5, agent.settings.envs), 3000 * unit)
    never = np.zeros(rewards.shape, bool)
    np.testing.assert_allclose(agent.return_scale.update(rewards, never, never), 30)
