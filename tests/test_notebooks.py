"""Every notebook runs and gives its stored outputs, and the package is what the notebooks export."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fastcore.nbio import mk_cell, new_nb, read_nb, write_nb

ROOT = Path(__file__).parent.parent
NOTEBOOKS = [path for path in sorted((ROOT / "nbs").rglob("*.ipynb")) if ".ipynb_checkpoints" not in path.parts]


@pytest.fixture(scope="session")
def run_notebook():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, ROOT / "tests" / "notebook_runner.py"], cwd=ROOT, text=True, **pipes
    ) as server:

        def run(path, flags=""):
            print(f"{path}\t{flags}", file=server.stdin, flush=True)
            return server.stdout.readline().strip() == "0"

        yield run


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook(path, run_notebook):
    assert run_notebook(path)


@pytest.mark.verify
@pytest.mark.parametrize(
    "path", [path for path in NOTEBOOKS if "#| slow" in path.read_text("utf-8")], ids=lambda path: path.stem
)
def test_notebook_with_its_slow_cells(path, run_notebook):
    assert run_notebook(path, "slow")


PLOT = "import matplotlib.pyplot as plt; plt.plot([0, 1, 0]);"


@pytest.mark.parametrize(
    ("before", "after", "passes"),
    [
        ("1 / 1", "1 / 0", False),
        ("print(0.62)", "print(0.63)", True),
        ("print(0.62)", "print(0.65)", False),
        ("print(3)", "print(4)", False),
        ("print(1)", "print(1, 2)", False),
        ("x = 1", "print(1)", False),
        ("#| varies\nprint('a', 1)", "#| varies\nprint('a', 2)", True),
        ("#| varies\nprint('a', 1)", "#| varies\nprint('b', 1)", False),
        (PLOT, PLOT, True),
        (PLOT, PLOT.replace("0]", "0.2]"), False),
    ],
)
def test_an_error_or_a_stale_output_is_noticed(before, after, passes, tmp_path, run_notebook):
    path = tmp_path / "page.ipynb"
    write_nb(new_nb([mk_cell(before)]), path)
    assert run_notebook(path, "save")
    edited = read_nb(path)
    edited.cells[0].source = after
    write_nb(edited, path)
    assert run_notebook(path) == passes


def test_the_package_matches_the_notebooks(tmp_path):
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for folder in ("nbs", "reprl_nb"):
        (tmp_path / folder).mkdir()
    shutil.copy(ROOT / "reprl_nb" / "__init__.py", tmp_path / "reprl_nb")  # nbdev reads the version from it
    for path in NOTEBOOKS:
        target = tmp_path / path.relative_to(ROOT)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)
    environment = {name: value for name, value in os.environ.items() if name != "IN_TEST"}
    subprocess.run([Path(sys.executable).with_name("nbdev-export")], env=environment, check=True)

    def modules(root):
        return {str(path.relative_to(root)): path.read_text("utf-8") for path in (root / "reprl_nb").rglob("*.py")}

    assert modules(tmp_path) == modules(ROOT), "Edit the notebooks, then run `make export`."
