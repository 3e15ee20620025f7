"""Time agents on a GPU and on one CPU thread, in turns. `python run.py` writes speed.csv."""

import runpy
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch

import reprl_nb as rl
from reprl_nb.lab.running.folders import machine, write_record

peer = runpy.run_path(str(Path(__file__).parent / "../sb3/run.py"))["peer"]


def turns(device: str) -> dict[str, tuple[Callable[[int], Any], int]]:
    """Each contender's `learn`, and the env steps in its turn."""
    shared: dict[str, Any] = {"device": device, "eval_episodes": 0}
    found: dict[str, tuple[Callable[[int], Any], int]] = {}
    for name in ("TD3", "SAC"):
        found[f"SB3's {name}"] = partial(peer(name, 0, 200, device).learn(250).learn, reset_num_timesteps=False), 50
        for ours in (name, f"{name}GOPE"):
            found[ours] = getattr(rl, ours)("HalfCheetah-v5", warmup_steps=200, **shared).learn(250).learn, 50
    for name in ("PPO", "RepPG"):
        found[name] = getattr(rl, name)("MinAtar/Breakout-v1", **shared).learn(8192).learn, 8192
    authors = rl.RepES("HalfCheetah-v5", preset="authors", directions=2, top_directions=2, **shared)
    return found | {"RepES, authors' encoder": (authors.learn(4000).learn, 4000)}


if __name__ == "__main__":
    torch.set_num_threads(1)
    contenders = {device: turns(device) for device in ("cpu", "cuda")}
    rows = []
    for _ in range(5):
        for name in contenders["cpu"]:
            for device, found in contenders.items():
                learn, steps = found[name]
                started = time.perf_counter()
                learn(steps)
                torch.cuda.synchronize()
                rows.append((name, device, steps, round(time.perf_counter() - started, 4)))
    table = pd.DataFrame(rows, columns=["agent", "device", "steps", "seconds"])
    table.to_csv(Path(__file__).with_name("speed.csv"), index=False)
    write_record(Path(__file__).with_name("machine.json"), machine())
