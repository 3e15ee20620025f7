"""What users call besides training. Each group yields the path, its peer's name, and a turn of each."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.evaluation import evaluate_policy

import reprl_nb as rl

Pairs = Iterator[tuple[str, str, Callable[[], Any], Callable[[], Any]]]
SB3 = "Stable-Baselines3"
TASK = "HalfCheetah-v5"


def repeated(count: int, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Callable[[], Any]:
    return lambda: [function(*args, **kwargs) for _ in range(count)]


def acting() -> Pairs:
    obs = np.random.default_rng(0).normal(size=(10_000, 17))
    for name, width in [("PPO", 64), ("PPO", 1024), ("SAC", 64), ("SAC", 1024)]:
        agent = getattr(rl, name)(TASK, hidden=(width, width))
        model = getattr(sb3, name)("MlpPolicy", TASK, policy_kwargs={"net_arch": [width, width]}, device="cpu")
        for size, count, batch in [("one observation", 200, obs[0]), ("10,000 observations", 1, obs)]:
            turns = repeated(count, agent.predict, batch), repeated(count, model.predict, batch, deterministic=True)
            yield f"`predict`: {name}, {width} × {width}, {size}", SB3, *turns
        if name == "PPO":
            turns = partial(rl.evaluate, agent, 1), partial(evaluate_policy, model, model.env, 1)
            yield f"`evaluate`: one episode, {width} × {width}", SB3, *turns


def embedding() -> Pairs:
    for encoder in ("critic", "kernel"):
        agent = rl.RepES("Hopper-v5", encoder=encoder, eval_episodes=0).learn(3000)
        matrix = agent.params + 0.02 * np.random.default_rng(0).normal(size=(1000, len(agent.params)))
        policies = agent.make_population(matrix, [])
        singles = [policies.select([row]) for row in range(len(matrix))]
        for method, kind, items in [("embed", "policies", singles), ("value", "vectors", list(matrix))]:
            call = getattr(agent, method)
            yield (
                f"`{method}`: {encoder}, a list of 1,000 {kind}",
                "a matrix",
                partial(call, items),
                partial(call, matrix),
            )


def flush(rows: np.ndarray) -> None:
    with open("rows.npy", "wb") as file:
        np.save(file, rows)
        os.fsync(file.fileno())


def files() -> Pairs:
    for size in (200_000, 2_000_000):
        agent = rl.SAC(TASK, buffer_size=size, eval_episodes=0).learn(10)
        agent.replay.extend(torch.rand_like(agent.replay.rows))
        rows = agent.replay.rows.numpy()
        full = f"a full buffer of {rows.nbytes / 1e6:.0f} MB"
        yield f"`save`: {full}", "`np.save`", partial(agent.save, "agent.pt"), partial(np.save, "rows.npy", rows)
        yield f"`save`: {full}", "`np.save`, flushed to the disk", partial(agent.save, "agent.pt"), partial(flush, rows)
        yield f"`load`: {full}", "`np.load`", partial(rl.load, "agent.pt"), partial(np.load, "rows.npy")


def analysis() -> Pairs:
    for points in (100, 1000):
        levels = [["ES", "RepES", "PPO", "SAC"], [f"Task{task}-v0" for task in range(10)], range(10), range(points)]
        curves = pd.MultiIndex.from_product(levels, names=["agent", "env", "seed", "env_steps"]).to_frame(index=False)
        curves["eval_return"] = curves.env_steps + np.random.default_rng(0).normal(0, 50, len(curves))
        curves["env_steps"] *= 5000
        folder = Path(tempfile.mkdtemp(dir="."))
        curves.to_csv(folder / "curves.csv", index=False)
        plain = "`pd.read_csv`", partial(pd.read_csv, folder / "curves.csv")
        calls = {"read_curves": partial(rl.read_curves, folder), "compare": partial(rl.compare, curves, "RepES", "ES")}
        for name, call in (calls | {"report": partial(rl.report, folder)}).items():
            yield f"`{name}`: {len(curves):,} rows", plain[0], call, plain[1]


def python(*args: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, *args], cwd=folder, check=True, capture_output=True)


def starting() -> Pairs:
    peer = f"importing {SB3}", partial(python, "-c", "import stable_baselines3")
    yield "`import reprl_nb`", peer[0], partial(python, "-c", "import reprl_nb"), peer[1]
    yield "`--help`", peer[0], partial(python, "-m", "reprl_nb", "--help"), peer[1]
    ours = partial(python, "-c", "import reprl_nb as rl; rl.PPO('CartPole-v1')")
    theirs = partial(python, "-c", "import stable_baselines3 as sb3; sb3.PPO('MlpPolicy', 'CartPole-v1')")
    yield "Import, and make a PPO", SB3, ours, theirs

    script = partial(python, "-c", "import reprl_nb as rl; rl.PPO('CartPole-v1').learn(20_000)")
    command = partial(python, "-m", "reprl_nb", "train", "PPO", "CartPole-v1", "--steps", "20000", "--out", "run")
    yield "The command `train`: 20,000 steps of PPO", "a script with `learn`", command, script
    study = "rl.Study(agents=['PPO'], envs=['CartPole-v1'], seeds=4, steps=20_000)"
    ours = partial(python, "-c", f"import reprl_nb as rl; rl.run_study({study}, 'study', workers=2)")
    loop = "import reprl_nb as rl; [rl.PPO('CartPole-v1', seed=seed).learn(20_000) for seed in range(4)]"
    yield "A study: four such runs, two workers", "a script with a loop", ours, partial(python, "-c", loop)


GROUPS = {"acting": acting, "embedding": embedding, "files": files, "analysis": analysis, "starting": starting}
