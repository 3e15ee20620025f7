"""Time every path beside its peer, into ratios.csv: `python run.py [GROUP ...]`. Use an idle machine."""

import json
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from reprl_nb.lab.running.folders import machine

HERE = Path(__file__).resolve().parent


def seconds(*turns: Callable[[], object]) -> np.ndarray:
    """The median time of each. They take turns for about three seconds, and the first turn is not counted."""
    times = []
    while len(times) < 4 or (np.sum(times) < 3 and len(times) < 12):
        times.append([])
        for turn in turns:
            started = time.perf_counter()
            turn()
            times[-1].append(time.perf_counter() - started)
    return np.median(times[1:], 0)


def main(*chosen: str) -> None:
    import paths
    import training

    groups = training.GROUPS | paths.GROUPS
    file = HERE / "ratios.csv"
    tables = dict(list(pd.read_csv(file).groupby("group"))) if chosen and file.exists() else {}
    for group in chosen or groups:
        rows = []
        for path, peer, ours, theirs in groups[group]():
            rows.append((group, path, peer, *seconds(ours, theirs)))
            print(f"{path}: {rows[-1][-1] / rows[-1][-2]:.2f} times as fast as {peer}", flush=True)
        tables[group] = pd.DataFrame(rows, columns=["group", "path", "peer", "seconds", "peer_seconds"])
        pd.concat(tables[name] for name in groups if name in tables).to_csv(file, index=False, float_format="%.4g")
    (HERE / "machine.json").write_text(json.dumps(machine(), indent=1) + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        os.chdir(scratch)
        main(*sys.argv[1:])
