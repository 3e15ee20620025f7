"""Programs and files from the release of format 1 give what they gave there."""

import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from released import FORMAT_1, RUNS, STUDY, flags, interface, label, outcome
from toys import ES_FAMILY, ON_POLICY, RELEASED, VARIANTS, Point, encoder, make

import reprl_nb as rl
from reprl_nb.lab.cli.command_line import main

DEFAULTS_THEN = {name: {"rescale": False} for name in RELEASED}
DEFAULTS_THEN |= {name: {"rescale": False, "bias": False} for name in [*ES_FAMILY, "RepRL"]}
DEFAULTS_THEN |= {name: {"rescale": False, "initial_std": 1.0, "target_kl": None, "lr": 1e-3} for name in ON_POLICY}
DEFAULTS_THEN["RepES"] |= {"encoder": "kernel", "slope": "sampled"}
DEFAULTS_THEN["OccupancyES"] |= {"bonus": "return"}
OUTCOMES = dict(np.load(FORMAT_1 / "outcomes.npz"))


def recorded(name):
    return json.loads((FORMAT_1 / f"{name}.json").read_text("utf-8"))


def assert_as_released(agent, key):
    ill_conditioned = key.startswith("RepPG preset")  # Its correlations differ by 1% between processors
    np.testing.assert_allclose(outcome(agent), OUTCOMES[key], rtol=2e-2 if ill_conditioned else 1e-3, atol=1e-4)


PORTABLE = [variant for variant in VARIANTS if variant[1].get("encoder") != "rpr"]  # That code is a hash of last bits


@pytest.mark.parametrize(("name", "settings"), PORTABLE, ids=[label(*variant) for variant in PORTABLE])
def test_a_short_run_gives_the_released_weights_and_history(name, settings):
    then = {} if "preset" in settings and name in ON_POLICY else DEFAULTS_THEN[name]
    then = then | ({"dws_batch_norm": False} if name == "RepPG" else {"episodes": 1} if name == "RepRL" else {})
    assert_as_released(make(name, **then | settings).learn(100), label(name, settings))


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_file_acts_and_trains_on_as_it_did(name):
    agent = rl.load(FORMAT_1 / f"{name}.checkpoint", env=Point)
    np.testing.assert_allclose(agent.predict(np.eye(2))[0], np.loadtxt(FORMAT_1 / f"{name}.actions"), atol=1e-6)
    agent.save("upgraded.pt")
    assert_as_released(agent.learn(50), f"{name} file")
    assert_as_released(rl.load("upgraded.pt", env=Point).learn(50), f"{name} file")


def test_released_files_that_can_only_act():
    small = pickle.loads(pickle.dumps(rl.SAC.load(FORMAT_1 / "small.checkpoint")))
    assert isinstance(small, rl.SAC)
    assert_as_released(small, "small file")
    rl.load(FORMAT_1 / "own.checkpoint").save("again.pt")  # Without its encoder, and nothing is lost
    assert_as_released(rl.load("again.pt", env=Point, encoder=encoder).learn(50), "own file")


@pytest.mark.parametrize("name", RUNS)
def test_a_released_run_resumes_though_its_record_names_a_moved_object(name):
    agent, env, settings = RUNS[name]
    shutil.copytree(FORMAT_1 / "runs" / name, "run")
    assert_as_released(rl.train(agent, env, 200, "run", **settings), f"{name} run")


def test_a_released_run_still_refuses_another_encoder():
    agent, env, settings = RUNS["class"]
    shutil.copytree(FORMAT_1 / "runs" / "class", "run")
    with pytest.raises(ValueError, match=r"encoder is 'reprl_nb\.encoders\.dws:DWS' there"):
        rl.train(agent, env, 200, "run", **settings | {"encoder": rl.LPE})


def test_a_released_study_goes_on():
    shutil.copytree(FORMAT_1 / "study", "study")
    with ThreadPoolExecutor(1) as executor:
        curves = rl.run_study(STUDY.model_copy(update={"steps": 100}), "study", executor=executor, progress=False)
    pd.testing.assert_frame_equal(curves, pd.read_csv(FORMAT_1 / "study.csv", index_col=0), rtol=1e-3)


@pytest.mark.parametrize(("name", "released"), recorded("presets").items())
def test_the_paper_presets_are_fixed(name, released):
    settings = getattr(rl, name).resolve(None, "paper", {}).model_dump(mode="json")
    assert {setting: settings[setting] for setting in released} == released


def test_every_public_name_keeps_its_arguments():
    now = interface()
    for name, arguments in recorded("interface").items():
        if name.endswith((".saved", ".chance", ".older_files")):  # No page for users showed these
            continue
        if arguments[-1:] == ["settings"] == now[name][-1:]:  # New keywords go before **settings
            arguments = arguments[:-1]
        assert now[name][: len(arguments)] == arguments, name


@pytest.mark.parametrize(("command", "released"), recorded("flags").items())
def test_every_flag_stays(command, released, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    assert set(released) <= set(flags(capsys.readouterr().out))


def test_a_seed_that_joins_a_released_study_gets_its_siblings_defaults():
    shutil.copytree(FORMAT_1 / "study", "study")
    for steps in (50, 100):
        with ThreadPoolExecutor(1) as executor:
            study = STUDY.model_copy(update={"seeds": [0, 1], "steps": steps})
            rl.run_study(study, "study", executor=executor, progress=False)
    old, new = (rl.load(path).settings for path in sorted(Path("study").glob("runs/RepES*/*/*/checkpoint.pt")))
    assert new.slope == "sampled" and new == old.model_copy(update={"seed": 1})
