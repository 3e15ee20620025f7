"""Finish the site that Quarto wrote to _docs/: add downloads, and mend the pages. Run by `make docs`."""

import json
import re
import tomllib
import zipfile
from html import escape
from importlib.metadata import packages_distributions
from pathlib import Path

HERE = Path(__file__).resolve().parent
NBS = HERE.parent
SITE = NBS.parent / "_docs"
PROJECT = tomllib.loads((NBS.parent / "pyproject.toml").read_text("utf-8"))["project"]
DISTRIBUTIONS = packages_distributions()

# Quarto adds these to any page with an HTML output, for widgets. We have none.
WIDGET_SCRIPTS = re.compile(
    r'<script src="https://[^"]*/(?:require|jquery)\.min\.js"[^>]*></script>'
    r"|<script[^>]*>define\('jquery'.*?</script>"
)
# Chromium draws Pandoc's "log p" as "logp", and its accents to the left of their letters.
MATHML = {
    "<mo>\N{FUNCTION APPLICATION}</mo>": '<mo>\N{FUNCTION APPLICATION}</mo><mspace width="0.17em"></mspace>',
    ">\N{COMBINING TILDE}</mo>": ' stretchy="false">\N{SMALL TILDE}</mo>',
    ">\N{COMBINING CIRCUMFLEX ACCENT}</mo>": ' stretchy="false">\N{MODIFIER LETTER CIRCUMFLEX ACCENT}</mo>',
}


def tracked(folder: Path, pattern: str) -> list[Path]:
    """The files under a folder, less caches and whatever a run has left there."""
    left_over = re.compile(r"(^|/)([._]|runs/|report/)|\.pt$|MUJOCO_LOG")
    paths = sorted(path for path in folder.rglob(pattern) if path.is_file())
    return [path for path in paths if not left_over.search(path.relative_to(NBS).as_posix())]


def install_command(code: str) -> str:
    """What a notebook needs: the extras that its code names, and the development packages that it imports."""
    extras = PROJECT["optional-dependencies"]
    named = [name for name in ("dask", "onnx", "optuna", "tensorboard", "wandb") if name in code.lower()]
    modules = re.findall(r"^\s*(?:from|import) (\w+)", code, re.MULTILINE)
    imported = {name.replace("_", "-") for module in modules for name in DISTRIBUTIONS.get(module, [])}
    packages = imported & {"fastcore", *extras["dev"], *extras["tasks"]}
    if "record(" in code:
        packages.add('"gymnasium[classic-control]"')  # To draw the small tasks
    project = f'".[{",".join(named)}]"' if named else "."
    return " ".join(["pip install", project, "jupyterlab", *sorted(packages)])


def write_download(source: Path) -> Path:
    """Put a notebook beside its page: in a zip if it has data to read, and otherwise alone."""
    notebook = json.loads(source.read_text("utf-8"))
    code = ""
    for cell in notebook["cells"]:
        text = "".join(cell["source"])
        if cell["cell_type"] == "code" and re.search(r"^#\| eval: false", text, re.MULTILINE):
            del cell["outputs"], cell["execution_count"]  # So that "Run All" passes over it
            cell.update(cell_type="markdown", source=f"```python\n{text}\n```")
        elif cell["cell_type"] == "code":
            code += text + "\n"
    note = f"*To run this notebook, first run* `{install_command(code)}` *in a clone of {PROJECT['name']}.*"
    if re.search(r"^#\| (slow|bench)", code, re.MULTILINE):
        note += " *Cells marked* `#| slow` *or* `#| bench` *take long, and you can skip them.*"
    notebook["cells"].insert(1, {"cell_type": "markdown", "id": "how-to-run", "metadata": {}, "source": note})
    text = json.dumps(notebook, indent=1, ensure_ascii=False)

    files = set() if source.parent == NBS else set(tracked(source.parent, "*"))
    if re.search(r"""["'](\.\./)*results["'/]""", code) and NBS / "source" not in source.parents:
        files |= set(tracked(NBS / "results", "*"))
    data = sorted(path for path in files if path.suffix != ".ipynb")

    target = SITE / source.relative_to(NBS)
    if not data:
        target.write_text(text, "utf-8")
        return target
    target = target.with_suffix(".zip")
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{source.stem}/{source.relative_to(NBS).as_posix()}", text)
        for path in data:
            archive.write(path, f"{source.stem}/{path.relative_to(NBS).as_posix()}")
    return target


def mend(html: str, source: Path, download: Path) -> str:
    html = WIDGET_SCRIPTS.sub("", html)
    # Quarto gives a cell's box the cell's id, which may be a heading's too.
    html = re.sub(r'<div id="(?!cell-|fig-|tbl-)([^"]+)" class="cell\b', r'<div id="cell-\1" class="cell', html)
    for old, new in MATHML.items():
        html = html.replace(old, new)
    for cell in json.loads(source.read_text("utf-8"))["cells"]:  # Quarto gives fig-alt to figures, but not to films
        if alt := re.search(r'^#\| fig-alt: "?(.*?)"?$', "".join(cell["source"]), re.MULTILINE):
            film = rf'(<div id="cell-{cell["id"]}"(?:(?!<div id="cell-).)*?<img alt=")[^"]*'
            if found := re.search(film, html, re.DOTALL):
                html = html[: found.end(1)] + escape(alt[1]) + html[found.end() :]
    label = "Download the notebook" + (" and its data" if download.suffix == ".zip" else "")
    link = f'<p class="download"><a href="{download.name}" download>{label}</a></p>'
    return re.sub(r'(<header id="title-block-header".*?)(</header>)', rf"\1{link}\2", html, count=1, flags=re.DOTALL)


def main() -> None:
    for source in tracked(NBS, "*.ipynb"):
        page = SITE / source.relative_to(NBS).with_suffix(".html")
        page.write_text(mend(page.read_text("utf-8"), source, write_download(source)), "utf-8")


if __name__ == "__main__":
    main()
