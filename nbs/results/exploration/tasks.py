"""Others' sparse tasks, which need the `tasks` extra, and the NSR-ES of the how-to page."""

import importlib
import json
from pathlib import Path

import gymnasium as gym


def _make(package: str, env_id: str) -> gym.Env:
    importlib.import_module(package)  # It registers its tasks
    return gym.make(env_id)


def maze() -> gym.Env:
    return _make("gymnasium_robotics", "PointMaze_UMaze-v3")


def room() -> gym.Env:
    """Without its mission, which is a sentence that never changes."""
    return gym.wrappers.FilterObservation(_make("minigrid", "MiniGrid-Empty-8x8-v0"), ["direction", "image"])


def cup() -> gym.Env:
    return _make("shimmy", "dm_control/ball_in_cup-catch-v0")


for cell in json.loads((Path(__file__).parents[2] / "howto" / "own_agent.ipynb").read_bytes())["cells"]:
    if cell["id"] in ("imports", "nsr"):
        exec("".join(cell["source"]))
