"""Train Stable-Baselines3's PPO, lightly tuned. `python run.py FOLDER` adds the runs that FOLDER/peer.csv lacks."""

import sys
from itertools import product
from pathlib import Path

import pandas as pd
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import reprl_nb as rl
from reprl_nb.lab.running.folders import machine, write_record

TASKS = ["HalfCheetah-v5", "Hopper-v5", "Walker2d-v5", "Ant-v5"]


def curve(task: str, seed: int) -> pd.DataFrame:
    """Each row scores the policy that was playing at that step, from the starts that our agents are scored on."""
    env = VecNormalize(make_vec_env(task, 8, seed=8 * seed))
    model = PPO("MlpPolicy", env, n_steps=256, batch_size=256, policy_kwargs={"log_std_init": -1}, seed=seed)
    rows = []
    for env_steps in range(0, 500_001, 100_000):
        if more := env_steps // 2048 * 2048 - model.num_timesteps:
            model.learn(more, reset_num_timesteps=False)
        rows.append(("SB3 PPO", task, seed, env_steps, rl.evaluate(model, 5, seed, env=task).mean().round(1)))
    return pd.DataFrame(rows, columns=["agent", "env", "seed", "env_steps", "eval_return"])


if __name__ == "__main__":
    torch.set_num_threads(1)
    path = Path(sys.argv[1], "peer.csv")
    for seed, task in product(range(5), TASKS):
        if not path.exists() or pd.read_csv(path).query("seed == @seed and env == @task").empty:
            curve(task, seed).to_csv(path, mode="a", header=not path.exists(), index=False)
    write_record(path.with_name("machine.json"), machine())
