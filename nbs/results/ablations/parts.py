"""OccupancyES less one part at a time, and four rooms to explore."""

import gymnasium as gym
import numpy as np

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


PLAN = [
    "....#....",
    "....#....",
    ".........",
    "....#....",
    "#.#####.#",
    "....#....",
    ".........",
    "....#....",
    "....#....",
]
WALLS = np.array([[cell == "#" for cell in row] for row in PLAN])


class Rooms(gym.Env):
    """Only the far corner pays."""

    observation_space = gym.spaces.Discrete(81)
    action_space = gym.spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        self.place = (0, 0)
        self.time = 0
        return 0, {}

    def step(self, action: int) -> tuple:
        place = tuple(np.clip(np.add(self.place, [(1, 0), (-1, 0), (0, 1), (0, -1)][action]), 0, 8))
        self.place = self.place if WALLS[place] else place
        self.time += 1
        done = self.place == (8, 8)
        return 9 * self.place[0] + self.place[1], float(done), done, self.time == 50, {}
