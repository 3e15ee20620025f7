"""MiniGrid as the agent sees it, in 56 × 56 pixels. It needs the `tasks` extra."""

import gymnasium as gym
from minigrid.wrappers import ImgObsWrapper, RGBImgPartialObsWrapper


def room() -> gym.Env:
    """The agent starts anywhere, so it has to look."""
    return ImgObsWrapper(RGBImgPartialObsWrapper(gym.make("MiniGrid-Empty-Random-6x6-v0")))
