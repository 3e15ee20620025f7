"""The agents of the how-to page, taken from the page itself. A command can name them as `own_agents:NoveltyES`."""

from pathlib import Path

from fastcore.nbio import read_nb

for cell in read_nb(Path(__file__).parent.parent / "nbs" / "howto" / "own_agent.ipynb").cells:
    if cell.id in ("imports", "nsr", "td3"):
        exec(cell.source)
