"""Tiny tasks and parts with known answers. Study files in the tests name them as `toys:Name`."""

import os
import signal
import time
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from torch import nn

import reprl_nb as rl
from reprl_nb.core.settings import NoEffectWarning

ES_FAMILY = ["ES", "RepES", "OccupancyES"]
ON_POLICY = ["PPO", "RepPG"]
OFF_POLICY = ["TD3", "SAC", "TD3GOPE", "SACGOPE"]
RELEASED = [*ES_FAMILY, "RepRL", *ON_POLICY, *OFF_POLICY]  # With files of formats 1 and 2
AGENTS = [*RELEASED, "RepAC"]


def small(name, **settings):
    """Settings that make an agent's round take milliseconds."""
    if name in OFF_POLICY:
        base = {"hidden": (8, 8), "critic_hidden": (16, 16), "batch_size": 16, "warmup_steps": 20, "buffer_size": 70}
        if name.endswith("GOPE"):
            base |= {"policy_buffer": 4, "store_every": 3, "past_every": 4, "mask_every": 7}
    elif name == "RepAC":
        base = {"hidden": (8, 8), "critic_hidden": (16, 16), "batch_size": 16, "warmup_steps": 10, "buffer_size": 70}
        base |= {"round_steps": 10, "train_every": 2}
    elif name in ON_POLICY:
        base = {"hidden": (8, 8), "envs": 2, "chunk_steps": 5, "batch_size": 4, "epochs": 2}
    elif name == "RepRL":
        base = {"choices": 2, "encoder_epochs": 2, "threads": 1}
    else:
        base = {"directions": 2, "top_directions": 2, "threads": 1}
    if name in ("RepES", "RepRL", "RepPG"):
        base |= {"encoder_hidden": (16,), "latent": 4, "candidates": 8, "window": 2, "dws_channels": (2,)}
    if name == "RepES" and "preset" not in settings:
        base["encoder"] = "critic"
    return base | {"eval_every": 25, "eval_episodes": 2} | settings


class Point(gym.Env):
    """Steer a point from a random start to the origin."""

    def __init__(self, low=-1.0, high=1.0, length=7, pause=0.0):
        self.observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.action_space = spaces.Box(np.float32(low), np.float32(high), (2,))
        self.length, self.pause = length, pause

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.t = self.np_random.normal(size=2), 0
        return self.x, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        if self.pause:
            time.sleep(self.pause)
        self.x, self.t = self.x + 0.3 * action + 0.01 * self.np_random.normal(size=2), self.t + 1
        return self.x, self.reward(), False, self.t == self.length, {}

    def reward(self):
        return -float(self.x @ self.x)


def make(name, env=Point, **settings):
    with warnings.catch_warnings(action="ignore", category=NoEffectWarning):  # `small` serves every encoder
        return getattr(rl, name)(env, **small(name, **settings))


class Flat(Point):
    def reward(self):
        return 0.0


class Unrepeatable(Point):
    """Has chance that its seed does not fix."""

    def step(self, action):
        self.x = self.x + np.random.default_rng().normal(size=2)
        return super().step(action)


class Fragile(Point):
    """Misbehaves once a copy has taken `after` steps."""

    def __init__(self, after=60, how="nan"):
        super().__init__()
        self.left, self.how = after, how

    def reward(self):
        self.left -= 1
        if self.left == 0 and self.how in ("SIGINT", "SIGKILL"):
            signal.raise_signal(getattr(signal, self.how))
        return np.nan if self.left <= 0 and self.how == "nan" else super().reward()


class Sloppy(Point):
    """Has one of the slips of a first environment."""

    def __init__(self, slip):
        super().__init__()
        self.slip = slip
        if slip == "init":
            self.length = len(self.length)

    def reset(self, **kwargs):
        obs, info = super().reset(**kwargs)
        return {"no info": obs, "no return": None}.get(self.slip, (obs, info))

    def reward(self):
        return self.x @ np.ones(3) if self.slip == "shapes" else -(self.x**2)


class DiesOnce(Point):
    """Kills its process after some steps, unless the file `flag` shows that this has happened already."""

    def __init__(self, flag):
        super().__init__()
        self.flag, self.taken = Path(flag), 0

    def reward(self):
        self.taken += 1
        if self.taken == 200 and not self.flag.exists():
            self.flag.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().reward()


class Constant(gym.Env):
    """Pays 1 a step for five steps, and then either terminates or hits a time limit."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, terminates=False):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        self.t += 1
        return np.ones(1, np.float32), 1.0, self.t == 5 and self.terminates, self.t == 5 and not self.terminates, {}


class Valve(gym.Env):
    """The best action is `offset + slope * x`, in half-widths of its range, or else `best`. Any units will do."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)

    def __init__(self, low=-1, high=1, offset=0.5, slope=0.0, *, best=None, reward=1.0, scale=1.0, origin=0, length=5):
        self.action_space = spaces.Box(np.float32(low), np.float32(high), (1,))
        self.radius = (high - low) / 2 if best is None else 1
        self.best = (low + high) / 2 + offset * self.radius if best is None else best
        self.slope, self.reward, self.scale, self.origin, self.length = slope, reward, scale, origin, length

    def look(self):
        self.x = self.np_random.uniform(-1, 1, 2)
        return self.scale * (self.origin + self.x)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.look(), {}

    def step(self, action):
        self.t += 1
        miss = abs((float(action[0]) - self.best) / self.radius - self.slope * self.x[0])
        return self.look(), -self.reward * miss, False, self.t == self.length, {}


class Sampled(gym.Env):
    """Random observations from any space."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.t = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.t += 1
        return self.observation_space.sample(), float(np.sum(action)), self.t == 4, False, {}


class Shelves(gym.Env):
    """A higher option pays more, but only some are open, and a closed one raises. The observation is noise."""

    observation_space = spaces.Box(-1, 1, (2,))

    def __init__(self, heads=(4,), empty_at=None):
        self.heads, self.empty_at = heads, empty_at
        self.action_space = spaces.Discrete(heads[0], start=1) if len(heads) == 1 else spaces.MultiDiscrete(heads)

    def look(self):
        self.open = [np.isin(np.arange(n), self.np_random.integers(n, size=2)) for n in self.heads]
        return self.np_random.uniform(-1, 1, 2).astype(np.float32)

    def action_masks(self):
        return np.concatenate(self.open) & (self.t not in (5, self.empty_at))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.look(), {}

    def step(self, action):
        chosen = np.ravel(action - self.action_space.start)
        assert all(options[choice] for options, choice in zip(self.open, chosen, strict=True)), "An illegal move"
        best = all(choice == np.flatnonzero(options)[-1] for options, choice in zip(self.open, chosen, strict=True))
        self.t += 1
        return self.look(), float(chosen.sum()), self.t == 5, False, {"is_success": best, "t": self.t, "name": "x"}


class Spot(gym.Env):
    """Say in which half of an image the bright spot is."""

    action_space = spaces.Discrete(2)

    def __init__(self, shape=(8, 8, 3)):
        self.observation_space = spaces.Box(0, 255, shape, np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        image = np.zeros(self.observation_space.shape, np.uint8)
        self.row, column = self.np_random.integers(image.shape[:2])
        image[self.row, column] = 255
        return image, {}

    def step(self, action):
        right = action == 2 * self.row // self.observation_space.shape[0]
        return np.zeros(self.observation_space.shape, np.uint8), float(right), True, False, {}


def network(space, width=6):
    return nn.Sequential(nn.Flatten(), nn.Linear(spaces.flatdim(space), width), nn.BatchNorm1d(width), nn.Dropout())


def encoder(layout, width=5):
    return nn.Sequential(nn.Linear(layout.n_params, width), nn.Tanh(), nn.Dropout(0.1))


VARIANTS = [
    *((name, {}) for name in RELEASED),
    ("ES", {"hidden": (4,)}),
    ("RepES", {"target": "inner", "restart": False, "relative": False, "encoder": "mlp", "sample_latent": True}),
    ("RepES", {"hidden": (5, 5), "encoder": "lpe-dm", "rule": "oful", "variational": False}),
    ("RepES", {"hidden": (5,), "encoder": "lpe-dm", "restart": False}),
    ("RepES", {"encoder": encoder}),
    ("RepES", {"encoder": "probe"}),
    ("RepES", {"target": "inner", "restart": False, "decision_set": "history"}),
    ("RepES", {"hidden": (5,), "encoder": "dws", "decision_set": "latent"}),
    ("RepRL", {"preset": "paper"}),
    *(("RepRL", {"decision_set": choice, "episodes": 2, "target": "inner"}) for choice in ("policy", "latent")),
    ("RepRL", {"encoder": encoder}),
    ("PPO", {"anneal_steps": 60, "normalise": False, "activation": "relu", "hidden": ()}),
    ("RepPG", {"preset": "paper", "epochs": 1}),
    ("RepPG", {"choice": "random", "decision_set": "history", "encoder": encoder}),
    *(("TD3GOPE", {"encoder": choice}) for choice in ("lpe", "mlp", "params", "rpr", "none", encoder)),
    ("TD3GOPE", {"variant": "v3", "log_generalisation": True}),
    ("TD3GOPE", {"policy_buffer": 0}),
    ("SACGOPE", {"variant": "v4", "extra_update": "current"}),
]
