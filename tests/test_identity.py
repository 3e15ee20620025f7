"""Two experiments never share a folder, and one experiment always resumes."""

import argparse
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from toys import Point, Unrepeatable, small

import reprl_nb as rl
from reprl_nb.lab.running.run_identity import digests_of


def train(env=Point, steps=50, out="run", name="ES", **settings):
    return rl.train(name, env, steps, out, **small(name, **settings))


@dataclass
class Goal:
    place: np.ndarray


def hidden(data):
    """A task whose data has no effect in its first steps."""
    return lambda: data is None or Point()


@pytest.mark.parametrize(
    "hold", [list, np.array, lambda values: Goal(np.array(values)), lambda values: {"a": Goal(np.array(values))}]
)
def test_changed_data_in_a_closure_is_another_run(hold):
    before, after = [0.0] * 5000, [0.0] * 2500 + [1.0] + [0.0] * 2499
    train(hidden(hold(before)))
    train(hidden(hold(before)), 100)
    with pytest.raises(ValueError, match="different run: data has changed"):
        train(hidden(hold(after)), 150)
    train(hidden(hold(after)), 150, allow_changes=True)
    assert [change["name"] for change in json.loads(Path("run/run.json").read_text())["changes"]] == ["data"]


@pytest.mark.filterwarnings("error")
def test_a_log_or_a_budget_in_a_closure_is_not():
    made, arguments = [], SimpleNamespace(length=5, steps=50)

    def env():
        made.append(1)
        return Point(length=arguments.length)

    train(env)
    arguments.steps = 100
    assert train(env, arguments.steps).env_steps >= 100


@dataclass
class Config:
    steps: int
    length: int = 20

    def make(self):
        return Point(length=self.length)


@pytest.mark.filterwarnings("error", "ignore:.* has no effect here")
def test_a_config_with_the_budget_and_a_fresh_encoder_are_not():
    for config in (Config(50), Config(100)):
        train(config.make, config.steps, name="RepES", encoder=torch.nn.Linear(6, 3))
    with pytest.raises(ValueError, match="env has changed"):
        train(Config(150, 30).make, 150, name="RepES", encoder=torch.nn.Linear(6, 3))


def test_the_budget_may_grow_inside_any_object_and_a_number_that_only_equals_it_counts():
    def env(args):
        return Point(length=args.max_steps)

    for steps in (50, 100):
        train(env, steps, env_kwargs={"args": argparse.Namespace(max_steps=7, run={"total_steps": steps})})
    for steps in (20, 200):
        train(env, steps, "other", env_kwargs={"args": argparse.Namespace(max_steps=20)})
    with pytest.raises(ValueError, match="env_kwargs has changed"):
        train(env, 300, "other", env_kwargs={"args": argparse.Namespace(max_steps=30)})


@pytest.mark.filterwarnings("error")
def test_a_half_precision_number_is_not_compared_with_a_budget_beyond_its_range():
    assert digests_of({"data": {"largest": np.float16(1)}}, 80_000) == digests_of(
        {"data": {"largest": np.float16(1)}}, 5
    )


def test_a_change_in_any_other_object_is_another_run():
    train(hidden(argparse.Namespace(goal=1)))
    with pytest.raises(ValueError, match="data has changed"):
        train(hidden(argparse.Namespace(goal=2)), 100)


def edited(source):
    """The task that a script with this text defines."""
    script = {"__name__": "script", "Point": Point, "Path": Path}
    exec(source, script)
    return script["Task"]


SCRIPT = """
BONUS = 1
def helper(t):
    return BONUS * (t == 2000)
class Task(Point):
    def reward(self):
        return super().reward() + helper(self.t)
"""


@pytest.mark.parametrize(
    ("old", "new", "named"), [("= 1", "= 2", "BONUS"), ("2000", "3000", "helper"), (") + ", ") - ", "Task.reward")]
)
@pytest.mark.parametrize("steps", [50, 100], ids=["finished", "extended"])
def test_an_edit_that_no_episode_shows_is_refused_unless_allowed_and_is_then_recorded(old, new, named, steps):
    train(edited(SCRIPT))
    train(edited("# A comment\n\n" + SCRIPT.replace("(t):", "(t):\n    'A docstring.'")))
    with pytest.raises(ValueError, match=f"{named} has changed.*allow_changes"):
        train(edited(SCRIPT.replace(old, new)), steps)
    train(edited(SCRIPT.replace(old, new)), steps, allow_changes=True)
    assert train(edited(SCRIPT.replace(old, new)), 150).changes.name.tolist() == [named]


def test_an_edited_data_file_that_shows_late_is_another_run():
    task = edited(SCRIPT.replace("helper(self.t)", "(self.t == 30) * float(Path('bonus').read_text())"))
    Path("bonus").write_text("1")
    train(task, env_kwargs={"length": 30})
    Path("bonus").write_text("2")
    with pytest.raises(ValueError, match="a whole episode of env has changed"):
        train(task, 500, env_kwargs={"length": 30})


def test_a_replaced_init_is_another_run():
    for seed in (0, 1):
        rl.ES(Point, hidden=(2,), seed=seed).save(f"{seed}.pt")
    train(init="0.pt")
    shutil.copy("1.pt", "0.pt")
    with pytest.raises(ValueError, match="init has changed"):
        train(steps=100, init="0.pt")


def test_a_finished_run_does_not_take_on_a_setting_that_it_never_ran():
    train()
    with pytest.raises(ValueError, match="nothing would train with that step_size"):
        train(step_size=0.5, allow_changes=True)
    assert json.loads(Path("run/run.json").read_text())["settings"]["step_size"] == 0.02


def test_a_digest_is_the_same_in_any_process(python, monkeypatch):
    script = """
import enum, pathlib, threading, numpy as np, pandas as pd
from reprl_nb.core.digest import digest
class Level(enum.Enum): EASY = 1
days = pd.date_range("2020", periods=2, tz="UTC")
table = pd.DataFrame({"town": ["Ayr", "Ely"], "day": days, "tags": [{"a", "b"}] * 2})
print(digest([set("abcdef"), frozenset({("a", 1), "b"}), {(0, 1): table}, Level.EASY, pathlib.Path("a"),
              threading.Lock(), lambda x: x in {"p", "q", "r"}, np.arange(6).reshape(2, 3).T]))
"""
    found = set()
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        found.add(python(script))
    assert len(found) == 1


def test_large_arguments_are_told_apart_but_not_spelt_out():
    def env(table):
        return Point()

    table = pd.DataFrame({"price": np.arange(100_000.0)})
    train(env, env_kwargs={"table": table})
    train(env, 75, env_kwargs={"table": table.copy()})
    table.loc[50_000, "price"] = 0
    with pytest.raises(ValueError, match="env_kwargs has changed"):
        train(env, 100, env_kwargs={"table": table})
    assert Path("run/run.json").stat().st_size < 10_000


def test_changed_code_is_another_run(monkeypatch):
    train()
    monkeypatch.setattr(Point, "reward", lambda self: -1.01 * float(self.x @ self.x))
    with pytest.raises(ValueError, match="env plays differently"):
        train(steps=100, allow_changes=True)


def test_an_id_registered_again_is_another_run(monkeypatch):
    monkeypatch.setitem(gym.registry, "Mine-v0", gym.envs.registration.EnvSpec("Mine-v0", Point, kwargs={"length": 20}))
    train("Mine-v0")
    gym.registry["Mine-v0"].kwargs["length"] = 30
    with pytest.raises(ValueError, match="registration has changed"):
        train("Mine-v0", 100)


@pytest.mark.filterwarnings("ignore:.*plays differently twice")
def test_a_task_that_does_not_repeat_resumes_and_its_edits_are_noticed(monkeypatch):
    train(Unrepeatable)
    train(Unrepeatable, 100)
    monkeypatch.setattr(Point, "reward", lambda self: 0.0)
    with pytest.raises(ValueError, match=r"Point\.reward has changed"):
        train(Unrepeatable, 150)


@pytest.mark.parametrize(
    "other", [{"seed": 1}, {"step_size": 0.5}, {"env_kwargs": {"length": 20}}, {"env": lambda: Point(length=3)}]
)
def test_the_checkpoint_of_another_run(other):
    train()
    train(out="other", **other)
    shutil.copy("other/checkpoint.pt", "run/checkpoint.pt")
    with pytest.raises(rl.CheckpointError, match="checkpoint"):
        train(steps=100)


def study(seeds, out="study"):
    with ThreadPoolExecutor(1) as executor:
        plan = rl.Study(agents=["ES"], envs=["toys:Point"], seeds=seeds, steps=100, settings=small("ES"))
        return rl.run_study(plan, out, executor=executor, progress=False)


@pytest.mark.parametrize("damage", [lambda text: text[:-40], lambda text: "", lambda text: text.replace("-", "")])
def test_a_damaged_curve_is_rebuilt(damage):
    whole = study(1)
    [curve] = Path("study").rglob("curve.csv")
    curve.write_text(damage(curve.read_text()))
    assert study(1).equals(whole)


def test_mixed_versions_are_named_in_the_report(monkeypatch):
    study(1)
    monkeypatch.setattr("reprl_nb.lab.running.folders._our_code", lambda: "edited")
    study(2)
    with pytest.warns(UserWarning, match="Mixed versions.*code edited.*seed 1"):
        rl.report("study")
    assert "code edited" in Path("study/report/index.html").read_text("utf-8")
