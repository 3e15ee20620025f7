"""Finish the site that Quarto wrote to _docs/: add downloads, and mend the pages. Run by `make docs`."""

import itertools
import json
import re
import tomllib
import zipfile
from functools import partial
from html import escape, unescape
from importlib.metadata import packages_distributions
from pathlib import Path

from PIL import Image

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


# A box that scrolls sideways says so, since a phone shows no scroll bar.
HINTS = """<script>
for (const box of document.querySelectorAll("main :is(table, math[display=block], .wide)")) {
  const hint = Object.assign(document.createElement("span"), {className: "scroll-hint", hidden: true});
  box.before(hint);
  new ResizeObserver(() => hint.hidden = box.scrollWidth <= box.clientWidth + 1).observe(box);
}
</script>"""
WIDE = 1280  # Pixels, at two to a point, beyond which a figure's letters cannot be read if it shrinks to a phone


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
    if re.search(r"^#\| slow", code, re.MULTILINE):
        note += " *Cells marked* `#| slow` *take long, and you can skip them.*"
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


def text_of(html: str) -> str:
    return " ".join(unescape(re.sub(r"<annotation.*?</annotation>|<[^>]*>", "", html, flags=re.DOTALL)).split())


def label_cells(table: re.Match[str]) -> str:
    """Give each cell of a table of sentences its column's heading, which a phone shows beside it."""
    headings = [escape(text_of(cell)) for cell in re.findall(r"<th\b[^>]*>(.*?)</th>", table[0], re.DOTALL)]
    longest = max(len(text_of(row)) for row in table[0].split("</tr>"))
    if 'class="dataframe' in table[0] or not headings or longest < 45:
        return table[0]
    labels = itertools.cycle(headings)
    return re.sub(r"<td\b", lambda _: f'<td data-label="{next(labels)}"', table[0])


def keep_readable(image: re.Match[str], folder: Path) -> str:
    """Put a wide figure in a box that scrolls."""
    with Image.open(folder / image[1]) as picture:
        return f'<span class="wide">{image[0]}</span>' if picture.width > WIDE else image[0]


def index_settings() -> None:
    """Give each setting of each agent, and each flag, an entry of its own in the search."""
    file = SITE / "search.json"
    entries = [entry for entry in json.loads(file.read_text("utf-8")) if not entry["objectID"].startswith("row ")]
    rows = []
    html = (SITE / "reference/settings.html").read_text("utf-8")
    agents = dict(re.findall(r'<section id="(\w+)".*?<h2[^>]*>(\w+)', html, re.DOTALL))
    for agent, name, cells in re.findall(r'<span id="(\w+)-(\w+)" class="setting">.*?</td>(.*?)</tr>', html, re.DOTALL):
        rows.append(
            ("Settings", f"settings.html#{agent}-{name}", f"{agents[agent]} {name}", f"{name} = {text_of(cells)}")
        )
    html = (SITE / "reference/command_line.html").read_text("utf-8")
    for anchor, section in re.findall(r'<section id="([\w-]+)"(.*?)</section>', html, re.DOTALL):
        for flag, meaning in re.findall(r"<tr[^>]*>\s*<td[^>]*>(.*?)</td>(.*?)</tr>", section, re.DOTALL):
            rows.append(("The command line", f"command_line.html#{anchor}", text_of(flag), text_of(meaning)))
    own = [
        {"objectID": f"row {index}", "href": f"reference/{link}", "title": title, "section": section, "text": text}
        for index, (title, link, section, text) in enumerate(rows)
    ]
    file.write_text(json.dumps(own + entries), "utf-8")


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
    html = re.sub(r"<table\b.*?</table>", label_cells, html, flags=re.DOTALL)
    html = re.sub(r'<img src="([^":]+\.png)"[^>]*>', partial(keep_readable, folder=download.parent), html)
    html = html.replace("</body>", f"{HINTS}</body>")
    label = "Download the notebook" + (" and its data" if download.suffix == ".zip" else "")
    link = f'<p class="download"><a href="{download.name}" download>{label}</a></p>'
    return re.sub(r'(<header id="title-block-header".*?)(</header>)', rf"\1{link}\2", html, count=1, flags=re.DOTALL)


def main() -> None:
    for source in tracked(NBS, "*.ipynb"):
        page = SITE / source.relative_to(NBS).with_suffix(".html")
        page.write_text(mend(page.read_text("utf-8"), source, write_download(source)), "utf-8")
    index_settings()


if __name__ == "__main__":
    main()
