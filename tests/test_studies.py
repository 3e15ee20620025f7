"""Study files, executors and reports."""

import json
import runpy
import shutil
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from toys import Point, small

import reprl_nb as rl
from reprl_nb.lab.cli.command_line import main
from reprl_nb.lab.running.study_files import slug

OURS = sorted(Path(__file__).parent.parent.glob("nbs/results/*/*.toml"))
STUDY = """
steps = 100
seeds = 2
envs = [{ id = "toys:Point", kwargs = { length = 5 }, label = "piste" }]

[settings]
directions = 2
eval_every = 50

[[agents]]
agent = "ES"
label = "bruité"
grid = { noise_std = [0.1, 0.3] }
"""


def run(study, out="out"):
    with ThreadPoolExecutor(1) as executor:
        return rl.run_study(study, out, executor=executor, progress=False)


def write(text, encoding="utf-8"):
    Path("study.toml").write_bytes(text.encode(encoding))
    return "study.toml"


def test_a_file_as_people_save_it():
    clean = run(write(STUDY), "clean")
    assert clean.agent.unique().tolist() == ["bruité noise_std=0.1", "bruité noise_std=0.3"]
    assert list(pd.read_csv("clean/curves.csv")) == ["agent", "env", "seed", "env_steps", "eval_return"]
    assert run(write(unicodedata.normalize("NFD", STUDY).replace("\n", "\r\n"), "utf-8-sig")).equals(clean)
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(ValueError, match="not UTF-8"):
            run(write(STUDY, encoding))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "seed", "Did you mean 'seeds'"),
        ("grid", "gird", "Did you mean 'grid'"),
        ("kwargs", "kwarg", "Did you mean 'kwargs'"),
        ("noise_std", "noise_sd", "Did you mean 'noise_std'"),
        ("0.3", "-1", "noise_std=-1"),
        ("0.3", "0.1", "appears twice"),
        ('"ES"', '"TD4"', "Unknown agent"),
        ('"ES"', "“ES”", "line 11"),
        ("toys:Point", "toys:Pont", "Cannot import"),
        ("length", "lenght", "lenght"),
        ("seeds = 2", "seeds = 0", "seeds"),
        ("steps = 100", "", "'steps' is missing"),
        ("0.3", "False", "true and false in lower case"),
        ("steps = 100", "steps = 10", "never be evaluated"),
        ("directions", "seed", "cannot be a setting"),
        ("bruité", "a\\nb", "one line"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(old, new, message):
    with pytest.raises(ValueError, match=message):
        run(write(STUDY.replace(old, new)))
    assert not Path("out").exists()


@pytest.mark.parametrize("line", ["steps = 100", "seeds = 2"])
def test_a_key_below_a_table_gets_a_hint(line):
    with pytest.raises(ValueError, match="go above the first"):
        run(write(STUDY.replace(line, "").replace("[settings]", f"[settings]\n{line}")))


def test_finished_runs_are_skipped_and_a_study_can_grow():
    run(write(STUDY))
    written = {path: path.stat().st_mtime_ns for path in Path("out").rglob("checkpoint.pt")}
    run(write(STUDY.replace("seeds = 2", "seeds = 3")))
    assert len(written) == 4 and all(path.stat().st_mtime_ns == time for path, time in written.items())
    longer = write(STUDY.replace("steps = 100", "steps = 200"))
    assert run(longer).equals(run(longer, "direct"))
    with pytest.raises(ValueError, match="directions is 2 there"):
        run(write(STUDY.replace("directions = 2", "directions = 3")))


def test_a_module_beside_the_file_is_found():
    Path("beside.py").write_text("from toys import Point as Mine")
    assert len(run(write(STUDY.replace("toys:Point", "beside:Mine")))) == 12


def test_failed_and_crashed_runs_do_not_stop_the_others(capsys):
    write("""
steps = 100
seeds = 1
agents = ["ES"]
settings = { directions = 2, eval_every = 50 }
envs = [{ id = "toys:Fragile", label = "crash", kwargs = { how = "SIGKILL" } }, "toys:Fragile", "toys:Point"]
""")
    assert main(["study", "study.toml", "--out", "out", "--workers", "1"]) == 1
    errors = capsys.readouterr().err
    assert "2 of 3 runs failed" in errors and "NaN" in errors and len(list(Path("out").rglob("error.txt"))) == 2
    assert main(["report", "out"]) == 0
    assert "warning: Left out, since they are unfinished: ES on crash, seed 0; ES on toys" in capsys.readouterr().err
    assert "ES on crash, seed 0" in Path("out/report/index.html").read_text()
    assert pd.read_csv("out/curves.csv").env.unique().tolist() == ["toys:Point"]


def test_dask_survives_a_killed_worker(tmp_path):
    write(f"""
steps = 400
seeds = 2
agents = ["OccupancyES"]
settings = {{ directions = 2, eval_every = 100 }}
envs = [{{ id = "toys:DiesOnce", kwargs = {{ flag = '{tmp_path / "died"}' }} }}]
""")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(host="127.0.0.1", processes=True, **options) as cluster:
        flags = ["--scheduler", cluster.scheduler_address, "--checkpoint-every", "0"]
        assert main(["study", "study.toml", "--out", "dask", *flags]) == 0
    assert Path("died").exists()
    run("study.toml", "local")
    assert Path("dask/diagnostics.csv").read_bytes() == Path("local/diagnostics.csv").read_bytes()
    assert Path("dask/curves.csv").read_bytes() == Path("local/curves.csv").read_bytes()


def test_labels_stay_text():
    labels = ["../../escape", "=1+1", "NA", "007", '_a, "b" $\\x$ <i>', "'-x"]
    variants = [rl.Variant(agent=rl.ES, label=label) for label in labels]
    study = rl.Study(agents=variants, envs=[rl.Task(id=Point, label="/tmp")], seeds=2, steps=25, settings=small("ES"))
    assert run(study, "a/out").agent.unique().tolist() == labels
    assert [path.name for path in Path().iterdir()] == ["a"] and len(list(Path("a/out").rglob("checkpoint.pt"))) == 12
    rl.report("a/out", baseline="=1+1")
    assert "<i>" not in Path("a/out/report/index.html").read_text()
    for path in Path("a/out").glob("**/*.csv"):
        assert ",=" not in path.read_text() and "\n=" not in path.read_text()
    assert json.loads(Path("a/out/study.json").read_text())["unfinished"] == []


@given(st.text(), st.text())
def test_any_label_gives_a_plain_name_of_its_own(label, other):
    assert slug(label).replace("-", "").replace("_", "").isalnum() and len(slug(label)) < 50
    assert label == other or slug(label).lower() != slug(other).lower()


def test_published_curves_are_not_overwritten():
    Path("out").mkdir()
    run(write(STUDY))
    with open("out/curves.csv", "a") as file:
        file.write("PPO,piste,0,0,1.0\r\n,,,,\r\n")
    assert rl.read_curves("out").agent.iloc[-1] == "PPO"
    with pytest.raises(ValueError, match="PPO but not the runs behind them"):
        run(write(STUDY))


def test_schedules_are_checked_before_training():
    with pytest.warns(UserWarning, match="last evaluation is at 100 of 120"):
        run(write(STUDY.replace("steps = 100", "steps = 120")))


def class_of(planned):
    module, _, name = planned.agent.rpartition(":")
    return runpy.run_path(planned.home / f"{module}.py")[name] if module else getattr(rl, name)


@pytest.mark.parametrize("path", OURS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_our_own_study_files_are_valid(path):
    for key, planned in rl.Study.read(path).model_copy(update={"seeds": [0]}).plan(Path("out")).items():
        given = {name: value for name, value in planned.given.items() if name not in ("env_kwargs", "preset")}
        given.pop("eval_env", None), given.pop("eval_env_kwargs", None), given.pop("device", None)
        settings = class_of(planned).resolve(key.env, planned.given.get("preset"), given)
        assert planned.steps % settings.eval_every == 0


@pytest.mark.verify
@pytest.mark.parametrize("path", OURS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_our_own_study_files_run_at_a_tiny_budget(path):
    study = rl.Study.read(path)
    if any(task.id.startswith("tasks:") for task in study.envs):
        pytest.importorskip("minigrid", reason="needs the `tasks` extra")
    if any(agent.settings.get("device") == "cuda" for agent in study.agents):
        pytest.skip("needs CUDA, whose own tests are in test_cuda.py")
    sizes = [small(agent.agent.replace("controls:SmallFirstLayer", "TD3")) | agent.settings for agent in study.agents]
    agents = [agent.model_copy(update={"settings": size}) for agent, size in zip(study.agents, sizes, strict=True)]
    envs = [task.model_copy(update={"steps": 50}) for task in study.envs]
    settings = study.settings | {"max_episode_steps": 10, "eval_every": 25, "eval_episodes": 1}
    tiny = study.model_copy(update={"agents": agents, "envs": envs, "seeds": [0], "settings": settings})
    curves = rl.run_study(tiny, "study", workers=1, progress=False)
    assert len(curves) == 3 * len(tiny.plan(Path("study")))


def test_finished_runs_move_to_another_machine_without_their_checkpoints():
    whole = run(write(STUDY), "whole")
    for path in [*Path("whole").rglob("seed-0/run.json"), *Path("whole").rglob("seed-0/curve.csv")]:
        copy = "moved" / path.relative_to("whole")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    assert run("study.toml", "moved").equals(whole)
    assert [path.parent.name for path in Path("moved").rglob("checkpoint.pt")] == ["seed-1", "seed-1"]


def test_the_demo(capsys):
    assert main(["demo", "--steps", "10000"]) == 0
    table = capsys.readouterr().out
    for name in ("ES", "RepAC"):
        agent = rl.load(f"runs/demo/{name}/checkpoint.pt")
        row = [name, str(agent.env_steps), f"{rl.evaluate(agent, 10, 1000).mean():z.1f}"]
        assert agent.policy.params.any() and row in [line.split()[:3] for line in table.splitlines()]
    assert Path("runs/demo/curves.png").stat().st_size > 5000


def test_recording_without_a_renderer_says_so():
    with pytest.raises(RuntimeError, match="no renderer"):
        rl.record(rl.ES(Point))


def test_a_broken_opengl_is_not_tried_twice(monkeypatch):
    tries = []
    monkeypatch.setattr("reprl_nb.lab.analysis.films._NO_OPENGL", [])
    monkeypatch.setattr("gymnasium.envs.mujoco.MujocoEnv.render", lambda env: tries.append(env) or 1 / 0)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="MUJOCO_GL"):
            rl.record(rl.ES("Hopper-v5"))
    assert len(tries) == 1


@pytest.mark.verify
def test_a_study_of_3000_runs_is_collected_and_reported_in_little_memory(python):
    peak = python("""
import resource, shutil, json, numpy as np, pandas as pd, reprl_nb as rl
from pathlib import Path
from toys import small
agents = [rl.Variant(agent="ES", label=f"ES {n}") for n in range(10)]
envs = [rl.Task(id="toys:Point", label=f"task {n}") for n in range(10)]
study = rl.Study(agents=agents, envs=envs, seeds=30, steps=5000, settings=small("ES", eval_episodes=1))
runs = list(study.plan(Path("study")).values())
first = runs[0]
rl.train(first.agent, first.env, first.steps, first.out, **first.given)
record, curve = json.loads((runs[0].out / "run.json").read_text()), runs[0].curve()
del record["curve"]
for run in runs[1:]:  # Copies of the first, with other returns
    run.out.mkdir(parents=True)
    record["settings"]["seed"] = run.given["seed"]
    (run.out / "run.json").write_text(json.dumps(record))
    curve.assign(eval_return=curve.eval_return + np.random.normal()).to_csv(run.out / "curve.csv", index=False)
assert len(rl.run_study(study, "study", progress=False)) == 3000 * 201
rl.report("study")
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
""")
    assert int(peak) < 2 * 2**20  # In KiB
