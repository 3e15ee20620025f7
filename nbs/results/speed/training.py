"""Training, beside other libraries with the same settings and networks, and beside our own baselines."""

import importlib
import os
import runpy
import time
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import stable_baselines3 as sb3
import torch
from paths import SB3, TASK, Pairs
from sb3_contrib import ARS, MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

import reprl_nb as rl
from reprl_nb.nets.torso import CNN

QUIET: dict[str, Any] = {"eval_episodes": 0}


class Busy(gym.Env):
    """Shows one picture for 100 steps, after working for some seconds."""

    def __init__(self, shape: tuple[int, ...] = (4,), options: int = 4, seconds: float = 0.0) -> None:
        self.observation_space = gym.spaces.Box(0, 255, shape, np.uint8 if shape[1:] else np.float32)
        self.action_space = gym.spaces.Discrete(options)
        self.picture = np.ones(shape, self.observation_space.dtype)
        self.seconds = seconds

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.time = 0
        return self.picture, {}

    def step(self, action: Any) -> Any:
        until = time.thread_time() + self.seconds
        while time.thread_time() < until:
            pass
        self.time += 1
        return self.picture, float(action), self.time == 100, False, {}


class Masked(Busy):
    def action_masks(self) -> np.ndarray:
        return np.arange(self.action_space.n) % 2 == self.time % 2


class Point(gym.Env):
    """About as cheap as a task can be."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = gym.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-1, 1, 2)
        self.time = 0
        return self.place, {}

    def step(self, action: Any) -> Any:
        self.place = self.place + 0.1 * action
        self.time += 1
        return self.place, -float(self.place @ self.place), False, self.time == 100, {}


class Extractor(BaseFeaturesExtractor):
    def __init__(self, space: gym.Space) -> None:
        network = CNN(space)
        super().__init__(space, network.layers[-2].out_features)
        self.network = network.layers

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.network(images)


def turns(agent: rl.Agent, model: Any, steps: int) -> tuple[Any, Any]:
    """Our agent plays whole rounds, so its peer then plays as many steps as it did."""
    played = []

    def ours() -> None:
        before = agent.env_steps
        played.append(agent.learn(steps).env_steps - before)

    more = {"reset_num_timesteps": False} if hasattr(model, "num_timesteps") and not isinstance(model, ARS) else {}
    return ours, lambda: getattr(model, "learn", model)(played[-1], **more)


def plain_es(env: gym.Env, steps: int) -> None:
    """The rollouts of ES, as a user would write them."""
    rng = np.random.default_rng(0)
    mean, std = rng.uniform(0.5, 1, (2, *env.observation_space.shape))
    space = env.action_space
    while steps > 0:
        weights = 0.03 * rng.normal(size=(space.shape[0], len(mean)))
        obs, _ = env.reset(seed=steps)
        seen = []
        total = 0.0
        done = False
        while not done:
            seen.append(obs)
            action = np.clip(weights @ ((obs - mean) / std), space.low, space.high)
            obs, reward, terminated, truncated, _ = env.step(action)
            total += reward
            done = terminated or truncated
        np.var(seen, 0)
        steps -= len(seen)


def play(env: gym.Env, steps: int) -> None:
    env.reset(seed=0)
    for action in np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist():
        if any(env.step(action)[2:4]):
            env.reset()


def search() -> Pairs:
    model = ARS("LinearPolicy", VecNormalize(make_vec_env(TASK), norm_reward=False), n_delta=4, n_top=4, device="cpu")
    agent = rl.ES(TASK, directions=4, threads=1, **QUIET)
    yield "ES: HalfCheetah, 4 pairs", "sb3-contrib's ARS", *turns(agent, model, 1)
    for name, make in {"a point in a plane": Point, "Pendulum": partial(gym.make, "Pendulum-v1")}.items():
        yield f"ES: {name}", "a plain NumPy loop", *turns(rl.ES(make, **QUIET), partial(plain_es, make()), 6000)
    agent = rl.RepRL("FrozenLake-v1", **QUIET).learn(6000)
    yield "RepRL: FrozenLake", "the task alone", *turns(agent, partial(play, gym.make("FrozenLake-v1")), 4000)


def extensions() -> Pairs:
    shared: dict[str, Any] = {"directions": 4, "threads": 1, **QUIET}
    for cls in (rl.RepES, rl.OccupancyES):
        yield f"{cls.__name__}: HalfCheetah", "our ES", *turns(cls(TASK, **shared), rl.ES(TASK, **shared), 1)
    game = "MinAtar/Breakout-v1"
    yield "RepPG: Breakout", "our PPO", *turns(rl.RepPG(game, **QUIET).learn(50_000), rl.PPO(game, **QUIET), 1)
    pair = [cls(TASK, warmup_steps=100, **QUIET).learn(150) for cls in (rl.TD3GOPE, rl.TD3)]
    yield "TD3GOPE: HalfCheetah", "our TD3", *turns(*pair, 100)
    sizes = {"net_arch": {"pi": [64, 64], "qf": [128, 128]}}
    lean = sb3.SAC("MlpPolicy", TASK, train_freq=8, n_steps=3, policy_kwargs=sizes, device="cpu")
    yield "RepAC: HalfCheetah", f"{SB3}'s lean SAC", *turns(rl.RepAC(TASK, **QUIET).learn(6000), lean, 1)


def off_policy() -> Pairs:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # Before JAX starts its threads
    peer = runpy.run_path(str(Path(__file__).parent.parent / "sb3" / "run.py"))["peer"]
    for name in ("TD3", "SAC"):
        agent = getattr(rl, name)(TASK, warmup_steps=500, **QUIET).learn(550)
        for label, library in {SB3: sb3, "SBX": importlib.import_module("sbx")}.items():
            yield f"{name}: HalfCheetah", label, *turns(agent, peer(name, 0, 500, library=library).learn(550), 100)
    os.sched_setaffinity(0, cores)
    sizes = {"net_arch": {"pi": [64, 64], "qf": [256, 256]}}
    for task in ("Pendulum-v1", "Humanoid-v5"):
        model = sb3.SAC("MlpPolicy", task, 3e-4, 10_000, batch_size=128, train_freq=8, n_steps=3, policy_kwargs=sizes)
        agent = rl.SAC(task, train_every=8, n_steps=3, warmup_steps=100, **QUIET)
        yield f"SAC with `train_every=8, n_steps=3`: {task[:-3]}", SB3, *turns(agent, model, 400)


def ppo(task: Any, peer: Any = sb3.PPO, steps: int = 128, workers: int = 1, network: Any = None) -> tuple[Any, Any]:
    copies = (SubprocVecEnv if workers > 1 else DummyVecEnv)([task] * 8, *["fork"] * (workers > 1))
    extra = {"features_extractor_class": Extractor} if network else {}
    model = peer("MlpPolicy", copies, n_steps=steps, batch_size=256, n_epochs=4, policy_kwargs=extra, device="cpu")
    settings = {"envs": 8, "chunk_steps": steps, "batch_size": 256, "epochs": 4, "target_kl": None}
    return turns(rl.PPO(task, workers=workers, network=network, **settings, **QUIET), model, 1)


def on_policy() -> Pairs:
    for task in ("CartPole-v1", TASK, "MinAtar/Breakout-v1"):
        yield f"PPO: {task[:-3]}", SB3, *ppo(partial(rl.make_env, task))
    yield "PPO: masks of 4 options", "MaskablePPO", *ppo(Masked, MaskablePPO)
    yield "PPO: masks of 1,000 options", "MaskablePPO", *ppo(partial(Masked, (100,), 1000), MaskablePPO)
    yield "PPO: images of 3 × 16 × 16", SB3, *ppo(partial(Busy, (3, 16, 16)), network="cnn")
    yield "PPO: images of 4 × 84 × 84", SB3, *ppo(partial(Busy, (4, 84, 84)), steps=32, network="cnn")
    yield "PPO: two workers, 2 ms a step", f"{SB3}, eight", *ppo(partial(Busy, seconds=0.002), steps=64, workers=2)
    model = sb3.PPO("MlpPolicy", make_vec_env("CartPole-v1", 256), n_steps=32, batch_size=256, n_epochs=4, device="cpu")
    agent = rl.PPO(partial(gym.make_vec, "CartPole-v1", 256), chunk_steps=32, epochs=4, target_kl=None, **QUIET)
    yield "PPO: a vector of 256 CartPoles", SB3, *turns(agent, model, 1)


GROUPS = {"search": search, "on_policy": on_policy, "off_policy": off_policy, "extensions": extensions}
