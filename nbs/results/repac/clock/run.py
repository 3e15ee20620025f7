"""RepAC and three tuned peers take turns on one core. `python run.py FOLDER TASK [SEED]` writes one CSV file there.

Each peer gets 300 CPU-seconds in five turns. RepAC gets 150 in five, and up to five more until it has passed them.
A contender's score is its best evaluation so far, of five episodes. Evaluation is off the clock.
"""

import os
import sys
import time
from functools import partial
from importlib import import_module
from pathlib import Path

import pandas as pd
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import reprl_nb as rl
from reprl_nb.lab.running.folders import machine, write_record


def contenders(task: str, seed: int) -> dict[str, object]:
    gamma = rl.RepAC.resolve(task, None, {}).gamma
    tuned = {"n_steps": 256, "batch_size": 256, "policy_kwargs": {"log_std_init": -1}}
    lean = {"train_freq": 8, "n_steps": 3, "learning_rate": 1e-3, "tau": 0.02, "gamma": gamma, "seed": seed}
    sizes = {"pi": [64, 64], "qf": [128, 128]}
    envs = VecNormalize(make_vec_env(task, 8, seed=8 * seed), gamma=gamma)
    return {
        "SB3 PPO": PPO("MlpPolicy", envs, gamma=gamma, seed=seed, **tuned),
        "SB3 SAC": SAC("MlpPolicy", rl.make_env(task), policy_kwargs={"net_arch": sizes}, **lean),
        "SBX SAC": import_module("sbx").SAC("MlpPolicy", rl.make_env(task), policy_kwargs={"net_arch": sizes}, **lean),
        "RepAC": rl.RepAC(task, seed=seed, eval_episodes=0),
    }


def race(task: str, seed: int) -> pd.DataFrame:
    agents = contenders(task, seed)
    used = dict.fromkeys(agents, 0.0)
    rows = []

    def take_turn(name: str, until: float) -> None:
        agent = agents[name]
        learn = partial(agent.learn, 1) if name == "RepAC" else partial(agent.learn, 2048, reset_num_timesteps=False)
        while used[name] < until:
            started = time.process_time()
            learn()
            used[name] += time.process_time() - started
        steps = agent.env_steps if name == "RepAC" else agent.num_timesteps
        score = rl.evaluate(agent, 5, seed, env=task).mean()
        rows.append((name, task, seed, until, round(used[name], 1), steps, round(score, 1)))

    for turn in range(1, 11):
        if turn > 5 and max(rows, key=lambda row: row[-1])[0] == "RepAC":
            break
        for name in agents if turn <= 5 else ["RepAC"]:
            take_turn(name, turn * (30 if name == "RepAC" else 60))
    return pd.DataFrame(rows, columns=["agent", "env", "seed", "budget", "cpu_seconds", "env_steps", "eval_return"])


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Before JAX starts its threads
    torch.set_num_threads(1)
    folder, task, seed = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]) if sys.argv[3:] else 0
    race(task, seed).to_csv(folder / f"{task}-{seed}.csv", index=False)
    write_record(folder / "machine.json", machine())
