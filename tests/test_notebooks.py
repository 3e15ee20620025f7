"""Every notebook runs, and the package is what the notebooks export."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
NOTEBOOKS = sorted((ROOT / "nbs").glob("*.ipynb"))
# Importing PyTorch takes longer than most notebooks do, so each one runs in a fork of a process that has done it.
SERVER = """
import os, sys
import matplotlib.pyplot, scipy.stats, torch, torch._dynamo, reprl_nb
from nbdev.test import test_nb
for line in sys.stdin:
    path, flags = line.rstrip("\\n").split("\\t")
    if not (child := os.fork()):
        os.dup2(2, 1)
        passed = test_nb(path, skip_flags=["slow", "bench"], force_flags=flags.split(), do_print=True)[0]
        sys.stdout.flush()
        os._exit(0 if passed else 1)
    print(os.waitpid(child, 0)[1], flush=True)
"""


@pytest.fixture(scope="session")
def run_notebook():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SERVER], cwd=ROOT, text=True, **pipes) as server:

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


def test_a_failing_notebook_is_noticed(tmp_path, run_notebook):
    text = (ROOT / "nbs" / "41_checkpoints.ipynb").read_text("utf-8")
    (tmp_path / "broken.ipynb").write_text(text.replace("Walk(0), Walk(1)", "Walk(0), None"), "utf-8")
    assert not run_notebook(tmp_path / "broken.ipynb")


def test_the_package_matches_the_notebooks(tmp_path):
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for folder in ("nbs", "reprl_nb"):
        (tmp_path / folder).mkdir()
    shutil.copy(ROOT / "reprl_nb" / "__init__.py", tmp_path / "reprl_nb")  # nbdev reads the version from it
    for path in NOTEBOOKS:
        shutil.copy(path, tmp_path / "nbs")
    environment = {name: value for name, value in os.environ.items() if name != "IN_TEST"}
    subprocess.run([Path(sys.executable).with_name("nbdev-export")], env=environment, check=True)

    def modules(root):
        return {str(path.relative_to(root)): path.read_text("utf-8") for path in (root / "reprl_nb").rglob("*.py")}

    assert modules(tmp_path) == modules(ROOT), "Edit the notebooks, then run `make export`."
