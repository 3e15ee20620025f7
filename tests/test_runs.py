"""Run folders, with real killed processes."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from toys import Fragile, Point, encoder, small

import reprl_nb as rl
from reprl_nb.lab.cli.command_line import main


def assert_same_run(folder, other):
    assert Path(folder, "curve.csv").read_bytes() == Path(other, "curve.csv").read_bytes()
    np.testing.assert_array_equal(*(rl.load(Path(path, "checkpoint.pt")).policy.params for path in (folder, other)))


@pytest.mark.parametrize("name", ["RepES", "SACGOPE"])
def test_a_kill_at_any_moment_loses_nothing(name, python):
    """One process imports the package, and its forks die: in each of the first writes, and then at random times."""
    kills = python(f"""
import os, random, signal, time, torch._dynamo, reprl_nb as rl, toys
def run():
    rl.train("{name}", "toys:Point", 300, "killed", checkpoint_every=0, **toys.small("{name}"))
    os._exit(0)
def die_in_write(count):
    calls = iter(range(count, -1, -1))
    def fsync(descriptor):
        if next(calls) == 0:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)
    os.fsync = fsync
kills = 0
for attempt in range(14):
    if not (child := os.fork()):
        if attempt < 8:
            die_in_write(attempt)
        run()
    if attempt >= 8:
        time.sleep(random.Random(attempt).uniform(0.05, 0.5))
        os.kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    assert status in (0, signal.SIGKILL), status
    kills += status != 0
print(kills)
""")
    assert int(kills) >= 8 and rl.load("killed/checkpoint.pt").env_steps > 0
    for folder in ("killed", "whole"):
        rl.train(name, "toys:Point", 300, folder, **small(name))
    assert_same_run("killed", "whole")
    assert not list(Path("killed").glob(".*.partial"))


def test_a_full_disk_leaves_the_last_checkpoint(python):
    rl.train("TD3", Point, 30, "run", **small("TD3"))
    before = Path("run/checkpoint.pt").read_bytes()
    message = python("""
import resource, reprl_nb as rl, toys
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))  # The system now refuses a write part of the way through
try:
    rl.train("TD3", toys.Point, 60, "run", **toys.small("TD3"))
except OSError as error:
    print(error)
""")
    assert "nothing was changed" in message and "checkpoint.pt" in message
    assert Path("run/checkpoint.pt").read_bytes() == before and not list(Path("run").glob(".*.partial"))


def test_a_nan_leaves_the_last_checkpoint():
    with pytest.raises(ValueError, match="NaN"):
        rl.train("ES", Fragile, 200, "run", checkpoint_every=0, **small("ES", eval_episodes=0))
    assert rl.load("run/checkpoint.pt").env_steps == 56


def test_ctrl_c_saves_and_a_second_process_is_refused(capsys):
    flags = ["train", "ES", "toys:Point", "--env-kwargs", '{"pause": 0.0001}', "--directions", "2", "--out", "run"]
    with subprocess.Popen([sys.executable, "-m", "reprl_nb", *flags, "--steps", "1e6"]) as process:
        while not Path("run/run.json").exists() and process.poll() is None:
            time.sleep(0.1)
        status = main([*flags, "--steps", "100"])
        time.sleep(2)
        process.send_signal(signal.SIGINT)
    assert (status, process.returncode) == (1, 130)
    assert "Another process" in capsys.readouterr().err
    steps = rl.load("run/checkpoint.pt").env_steps
    assert steps > 0 and main([*flags, "--steps", str(steps + 1)]) == 0
    assert rl.load("run/checkpoint.pt").env_steps == steps + 28


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"agent": "OccupancyES"}, "agent is 'ES' there"),
        ({"env": "toys:Flat"}, "env is 'toys:Point' there"),
        ({"env_kwargs": {"length": 3}}, "env_kwargs is None there"),
        ({"noise_std": 0.5}, "noise_std is 0.03 there, not 0.5"),
        ({"directions": 16}, "directions is 2 there, not 16"),
    ],
)
def test_another_experiment_is_refused(change, message):
    arguments = {"agent": "ES", "env": "toys:Point", "steps": 30, "out": "run"} | small("ES")
    rl.train(**arguments)
    before = Path("run/checkpoint.pt").read_bytes()
    with pytest.raises(ValueError, match=message):
        rl.train(**arguments | change | {"steps": 90})
    assert Path("run/checkpoint.pt").read_bytes() == before
    assert rl.train(**arguments | {"steps": 90, "threads": 2, "step_size": 0.02}).env_steps == 112


def test_a_lambda_with_other_values_is_refused():
    def task(length):
        return lambda: Point(length=length)

    rl.train("ES", task(3), 10, "run", **small("ES"))
    rl.train("ES", task(3), 20, "run", **small("ES"))
    with pytest.raises(ValueError, match="different run"):
        rl.train("ES", task(4), 30, "run", **small("ES"))


def test_a_run_that_never_started_can_be_corrected():
    with pytest.raises(ValueError, match="NaN"):
        rl.train("ES", Fragile, 20, "run", env_kwargs={"after": 1}, **small("ES"))
    assert rl.train("ES", Fragile, 20, "run", env_kwargs={"after": 999}, **small("ES")).env_steps == 28


def test_files_that_are_not_ours_are_kept():
    Path("run").mkdir()
    Path("run/curve.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"no run\.json"):
        rl.train("ES", Point, 30, "run")
    assert Path("run/curve.csv").read_text() == "mine"


def test_own_parts_from_the_command_line():
    flags = ["train", "RepES", "toys:Point", "--out", "run", "--directions", "2", "--normalise", "False"]
    flags += ["--encoder", "toys:encoder", "--encoder-kwargs", '{"width": 3}']
    flags += ["--rule", "reprl_nb:OFUL", "--rule-kwargs", '{"optimism": 2}']
    assert main([*flags, "--steps", "28"]) == main([*flags, "--steps", "56"]) == 0
    own = {"encoder": lambda layout: encoder(layout, 3), "rule": rl.OFUL(2)}
    by_hand = rl.RepES(Point, directions=2, normalise=False, **own).learn(56)
    np.testing.assert_array_equal(rl.load("run/checkpoint.pt").policy.params, by_hand.policy.params)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("Es CartPole-v1", "Unknown agent 'Es'. Did you mean 'ES'"),
        ("ES CartPol-v1", "Unknown environment"),
        ("ES nowhere:Env", "Cannot import the env"),
        ("ES CartPole-v1 --directions many", "directions='many'"),
        ("ES CartPole-v1 --env-kwargs size=3", "takes a JSON object"),
        ('ES toys:Point --env-kwargs {"size":3}', "size"),
    ],
)
def test_a_bad_command_says_why_and_writes_nothing(flags, message, capsys):
    assert main(["train", *flags.split(), "--steps", "10", "--out", "run"]) == 1
    error = capsys.readouterr().err
    assert error.startswith("error: ") and message in error and not Path("run").exists()


@pytest.mark.parametrize(("slip", "line"), [("init", "len(self.length)"), ("shapes", "np.ones(3)")])
def test_a_bug_in_the_users_code_is_shown_with_its_line(slip, line, capsys):
    flags = ["toys:Sloppy", "--env-kwargs", f'{{"slip": "{slip}"}}', "--steps", "10", "--out", "run"]
    assert main(["train", "ES", *flags]) == 1
    error = capsys.readouterr().err
    assert "toys.py" in error and line in error and "base.py" not in error


def test_a_report_on_one_run_points_to_its_curve(capsys):
    rl.train("ES", Point, 10, "run", **small("ES"))
    assert main(["report", "run"]) == 1
    assert "is one run" in capsys.readouterr().err
