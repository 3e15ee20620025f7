"""OccupancyES less one part at a time, and the four rooms of its results page."""

import json
from pathlib import Path

import reprl_nb as rl
from reprl_nb.agents.search.occupancy_es import NoveltyShare


class NoScout(rl.OccupancyES):
    scouting = False


class NoShrinking(rl.OccupancyES):
    shrink = 0.0


class NoLoops(rl.OccupancyES):
    def notice_loops(self, found: rl.Round) -> None:
        pass


class WholeShare(NoveltyShare):
    def __call__(self, returns) -> float:
        super().__call__(returns)
        return 1.0


class NoFading(rl.OccupancyES):
    def build(self) -> None:
        super().build()
        self.share = WholeShare()


for cell in json.loads((Path(__file__).parents[1] / "occupancy_results.ipynb").read_bytes())["cells"]:
    if cell["id"] in ("imports", "rooms"):
        exec("".join(cell["source"]))
