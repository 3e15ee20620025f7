"""We replace only what we wrote and can write again, and a good file always opens."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from toys import Fragile, Point, make, small

import reprl_nb as rl
from reprl_nb.core.checkpoints import atomic_write


def study(**changes):
    plan = rl.Study(**{"agents": ["ES"], "envs": [Point], "seeds": 2, "steps": 50, "settings": small("ES")} | changes)
    with ThreadPoolExecutor(1) as executor:
        return rl.run_study(plan, "study", executor=executor, progress=False)


def add_line(line):
    return lambda path: path.write_text(path.read_text() + line)


EDITS = {
    "a deleted run": lambda path: shutil.rmtree(next(path.parent.rglob("seed-1"))),
    "a seed from elsewhere": add_line("ES,Point,7,0,1.5\n"),
    "a later step from elsewhere": add_line("ES,Point,0,5000,1.5\n"),
    "a column of notes": lambda path: path.write_text(path.read_text().replace("\n", ",note\n")),
    "another table": lambda path: path.write_text("x,y\n1,2\n"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_study_keeps_rows_that_its_runs_could_not_give_again(edit):
    study()
    path = Path("study/curves.csv")
    EDITS[edit](path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="write over"):
        study(seeds=1)
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["diagnostics", "curve"])
def test_an_edited_table_is_set_aside(name):
    whole = study(seeds=1)
    [path] = Path("study").rglob(f"{name}.csv")
    EDITS["a column of notes"](path)
    edited = path.read_bytes()
    with pytest.warns(UserWarning, match="was edited"):
        assert study(seeds=1).equals(whole)
    assert [kept.read_bytes() for kept in path.parent.glob(f"{name}-edited-*.csv")] == [edited]


def test_an_error_in_the_task_loses_no_training():
    with pytest.raises(ValueError, match="NaN"):
        rl.train("ES", Fragile, 500, "run", env_kwargs={"after": 100}, **small("ES", eval_episodes=0))
    assert rl.load("run/checkpoint.pt").env_steps == 84


def test_rows_whose_runs_are_there_come_back():
    whole = study()
    assert len(study(seeds=1, steps=25)) == 2 and study().equals(whole)


def test_a_report_clears_its_own_old_figures_and_no_others():
    curves = study(seeds=1)
    curves.assign(agent="other").to_csv("study/curves.csv", mode="a", header=False, index=False)
    mine = Path("study/report/differences-7.pdf")
    mine.parent.mkdir()
    for name in (mine.name, "summary.csv"):
        mine.with_name(name).write_text("mine")
    with pytest.raises(ValueError, match=r"summary\.csv is not from an earlier report"):
        rl.report("study")
    mine.with_name("summary.csv").unlink()
    rl.report("study")
    assert mine.with_name("differences-1.pdf").exists()
    curves.to_csv("study/curves.csv", index=False)
    rl.report("study")
    assert list(mine.parent.glob("differences-*")) == [mine] and mine.read_text() == "mine"


@pytest.mark.parametrize("begun", [False, True])
def test_a_run_keeps_a_best_pt_from_elsewhere(begun):
    if begun:
        rl.train("ES", Point, 30, "run", **small("ES"))
    make("PPO").learn(30).best.save("run/best.pt")
    with pytest.raises(ValueError, match=r"best\.pt"):
        rl.train("ES", Point, 90, "run", **small("ES"))
    assert isinstance(rl.load("run/best.pt"), rl.PPO)


def test_a_torn_agent_neither_trains_on_nor_replaces_a_file():
    broken = []
    agent = make("RepES", rule=lambda _, features, rng: 1 / 0 if broken else features[:, 0]).learn(1)
    agent.save("agent.pt")
    broken.append(True)
    with pytest.raises(ZeroDivisionError):
        agent.learn(1)
    broken.clear()
    for call in (lambda: agent.learn(1), lambda: agent.save("agent.pt"), lambda: agent.save("agent.pt", False)):
        with pytest.raises(ValueError, match="cut short"):
            call()
    assert rl.load("agent.pt").env_steps == 28


def test_a_run_that_could_not_be_saved_does_not_begin():
    class Opaque(rl.ES):
        def build(self):
            super().build()
            self.thing = object()

    with pytest.raises(ValueError, match=r"Opaque\.thing is not saved"):
        rl.train(Opaque, Point, 1e9, "run")


def test_views_and_a_modules_mode_come_back():
    class Viewing(rl.ES):
        def build(self):
            super().build()
            self.table = np.zeros((2, 2))
            self.row = self.table[0]
            self.dropout = nn.Dropout()

    agent = Viewing(Point)
    agent.row += 1
    agent.dropout.eval()
    agent.save("agent.pt")
    loaded = rl.load("agent.pt")
    loaded.row += 1
    assert loaded.table.tolist() == [[2, 2], [0, 0]] and not loaded.dropout.training


def test_a_write_clears_what_a_killed_one_left_and_overlapping_ones_leave_a_whole_file():
    with atomic_write("other.pt") as other, atomic_write("agent.pt") as first:
        first.write(b"first")
        other.write(b"other")
        with atomic_write("agent.pt") as second:
            second.write(b"second")
        assert len(os.listdir()) == 2  # As if the first had been killed
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"agent.pt": b"second", "other.pt": b"other"}


@pytest.mark.parametrize("value", [b"", {"numpy": 1}, {(0, 1): [b"", None]}, 10**30])
def test_any_plain_argument_comes_back(value):
    def env(data):
        return Point()

    rl.ES(env, env_kwargs={"data": value}).save("agent.pt")
    assert rl.load("agent.pt", env=env).env_kwargs == {"data": value}


def test_an_argument_that_would_come_back_changed_is_asked_for():
    def env(data):
        return Point()

    rl.ES(env, env_kwargs={"data": np.ma.masked_equal([1, 9], 9)}).save("agent.pt")
    with pytest.raises(ValueError, match="Pass them again"):
        rl.load("agent.pt", env=env)


def test_pytorchs_own_settings_do_not_spoil_a_file():
    agent = make("ES").learn(1)
    with torch.utils.serialization.config.patch({"save.compute_crc32": False, "load.mmap": True}):
        agent.save("agent.pt")
        torch.save(torch.load("agent.pt", mmap=False), "unchecked.pt")
        for name in ("agent.pt", "unchecked.pt"):
            assert np.array_equal(rl.load(name).params, agent.params)


def test_too_little_memory_is_named(monkeypatch):
    make("ES").save("agent.pt")
    monkeypatch.setattr(torch, "load", lambda *args, **kwargs: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(MemoryError, match="too little memory"):
        rl.load("agent.pt")


def test_a_tilde_is_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    rl.train("ES", Point, 25, "~/run", **small("ES")).export("~/policy.onnx")
    make("ES", init="~/run/best.pt").save("~/agent.pt")
    rl.load("~/agent.pt")
    assert os.listdir() == ["home"] and sorted(os.listdir("home")) == ["agent.pt", "policy.onnx", "run"]
