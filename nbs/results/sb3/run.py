"""Train Stable-Baselines3's TD3 and SAC with our default settings. `python run.py` writes peer.csv, in half an hour."""

from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
import stable_baselines3
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.noise import NormalActionNoise

from reprl_nb.lab.running.folders import machine, write_record

TASK = "HalfCheetah-v5"


def peer(
    name: str, seed: int, warmup_steps: int = 10_000, device: str = "cpu", library: ModuleType = stable_baselines3
) -> BaseAlgorithm:
    """The peer with GOPE's networks and Table 5. SBX takes the same arguments."""
    settings: dict[str, Any] = {"buffer_size": 200_000, "learning_starts": warmup_steps, "seed": seed, "device": device}
    settings["policy_kwargs"] = {"net_arch": {"pi": [64, 64], "qf": [256, 256]}}
    if name == "SAC":
        settings |= {"learning_rate": 3e-4, "batch_size": 128, "tau": 0.002}
    else:
        settings |= {"learning_rate": 1e-3, "batch_size": 100, "tau": 0.005}
        settings["action_noise"] = NormalActionNoise(np.zeros(6), np.full(6, 0.1))
    model: BaseAlgorithm = getattr(library, name)("MlpPolicy", TASK, **settings)
    return model


def episode(model: BaseAlgorithm, env: gym.Env, seed: int) -> float:
    """The return of one noise-free episode."""
    obs, _ = env.reset(seed=seed)
    total, done = 0.0, False
    while not done:
        obs, reward, terminated, truncated, _ = env.step(model.predict(obs, deterministic=True)[0])
        total, done = total + float(reward), terminated or truncated
    return total


if __name__ == "__main__":
    torch.set_num_threads(1)
    env = gym.make(TASK)
    rows = []
    for name in ("SAC", "TD3"):
        for seed in range(3):
            model = peer(name, seed)
            for env_steps in range(0, 50_001, 10_000):
                if env_steps:
                    model.learn(10_000, reset_num_timesteps=False)
                score = np.mean([episode(model, env, i) for i in range(5)])
                rows.append((f"SB3 {name}", TASK, seed, env_steps, round(score, 1)))
    table = pd.DataFrame(rows, columns=["agent", "env", "seed", "env_steps", "eval_return"])
    table.to_csv(Path(__file__).with_name("peer.csv"), index=False)
    write_record(Path(__file__).with_name("machine.json"), machine())
