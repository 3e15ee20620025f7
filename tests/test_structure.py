"""The source reads in order, and the pages for users need nothing internal."""

import ast
import re
from pathlib import Path

import pytest
from fastcore.nbio import read_nb

import reprl_nb as rl
from reprl_nb.lab.cli.command_line import main

ROOT = Path(__file__).parent.parent
NBS = ROOT / "nbs"
MODULES = [path for path in sorted((ROOT / "reprl_nb").rglob("*.py")) if path.name != "_modidx.py"]
PAGES = [path for folder in ("course", "theory", "results", "howto") for path in sorted(NBS.glob(f"{folder}/*.ipynb"))]
SIDEBAR = re.findall(r"\S+\.ipynb", (NBS / "sidebar.yml").read_text("utf-8"))


def nodes(notebook, exported=False):
    cells = [cell.source for cell in read_nb(notebook).cells if cell.cell_type == "code"]
    cells = [
        cell for cell in cells if ("#| export" in cell and "\nif TYPE_CHECKING:\n    from" not in cell) or not exported
    ]
    return [node for cell in cells for node in ast.walk(ast.parse(cell))]


def imported(found):
    names = [node.module for node in found if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in found if isinstance(node, ast.Import) for alias in node.names]
    return [name for name in names if name.startswith("reprl_nb.")]


def private(found):
    return [node for node in found if isinstance(node, ast.Attribute) and re.match(r"_(?!_)", node.attr)]


def test_the_sidebar_has_every_notebook_and_no_module_imports_a_later_one():
    notebooks = [path.relative_to(NBS).as_posix() for path in NBS.rglob("*.ipynb")]
    assert sorted(SIDEBAR) == sorted(name for name in notebooks if ".ipynb_checkpoints" not in name)
    read = []
    for page in SIDEBAR:
        if page.startswith("source/") and page != "source/package.ipynb":
            assert set(imported(nodes(NBS / page, exported=True))) <= set(read), page
            read.append(page.replace("source/", "reprl_nb/").removesuffix(".ipynb").replace("/", "."))


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_a_page_for_users_has_only_public_names(page):
    found = nodes(page)
    assert not imported(found)
    assert not [node.attr for node in private(found)]


def test_our_agents_use_only_what_yours_can():
    """A class may touch a private name only if it has made that name itself."""
    families = [path for path in MODULES if path.parent.parent.name == "agents"]
    classes = [
        node for path in families for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.ClassDef)
    ]
    assert len(classes) > 10
    defined = set()
    for cls in classes:
        found = list(ast.walk(cls))
        methods = {node.name for node in found if isinstance(node, ast.FunctionDef) and node.name.startswith("_")}
        stored = {node.attr for node in private(found) if isinstance(node.ctx, ast.Store)}
        assert {node.attr for node in private(found)} <= methods | stored, cls.name
        assert not methods & defined, f"{cls.name} overrides a private method"
        defined |= methods


def test_one_statement_to_a_line():
    packed = [
        f"{path.name}: {ast.unparse(node)}"
        for path in MODULES
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple)
    ]
    assert not packed


@pytest.mark.parametrize("command", ["demo", "train", "study", "report", "compare", "evaluate", "export", "embed"])
def test_the_reference_has_every_flag(command, capsys):
    with pytest.raises(SystemExit):
        main([command, *["ES"] * (command == "train"), "--help"])
    flags = set(re.findall(r"--(?!no-|help)([a-z][\w-]*[a-z])", capsys.readouterr().out))
    flags -= {name.replace("_", "-") for name in rl.ES.Settings.model_fields if command == "train"}
    page = (NBS / "reference/command_line.ipynb").read_text("utf-8")
    assert flags and not [flag for flag in flags if f"`--{flag}" not in page]


def test_importing_and_help_load_no_pytorch(python):
    python(
        "import contextlib, sys, gymnasium, reprl_nb\n"
        "from reprl_nb.lab.cli.command_line import main\n"
        "with contextlib.suppress(SystemExit): main(['--help'])\n"
        "assert not {'torch', 'pandas', 'mujoco'} & set(sys.modules)\n"
        "gymnasium.make('SparseHopper-v0').reset()\n"
        "assert 'RepAC' in dir(reprl_nb) and 'RepAC' in reprl_nb.__all__"
    )


def test_every_link_leads_to_a_page_and_a_heading():
    def anchors(path):
        text = "\n".join(cell.source for cell in read_nb(path).cells if cell.cell_type == "markdown")
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)}

    pages = {(NBS / page).resolve(): anchors(NBS / page) for page in SIDEBAR}
    for path in pages:
        text = "\n".join(cell.source for cell in read_nb(path).cells)
        for target, anchor in re.findall(r"\]\(([\w./]+\.ipynb)#?([\w-]*)\)", text):
            assert anchor in pages.get((path.parent / target).resolve(), ()), f"{path.name}: {target}#{anchor}"
