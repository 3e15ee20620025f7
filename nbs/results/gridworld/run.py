"""Tune and train on the GridWorld. `python run.py` writes exact values to tuning.csv and curves.csv."""

from pathlib import Path
from typing import Any

import loky
import pandas as pd

import reprl_nb as rl
from reprl_nb.envs.gridworld import CELLS, GOAL
from reprl_nb.lab.running.folders import machine, write_record

TASK, STEPS, EVERY = "GaussianGridWorld-v0", 500_000, 50_000
SETS = ("policy", "history", "latent")
Method = tuple[Any, dict[str, Any]]

DWS: dict[str, Any] = {"encoder": "dws", "dws_channels": (4, 4), "encoder_hidden": (64,), "latent": 32}
DWS |= {"variational": False, "restart": False, "encoder_epochs": 1, "window": 2, "history_window": 32}
DWS |= {"candidates": 32, "rule": "oful", "slope": "sampled"}
LITERAL: dict[str, Any] = {"rule": "thompson", "bandit_weight": 1.0, "full_skill": 0, "match_length": False}
LITERAL |= {"relative": False, "candidates": 1024, "window": 5}

TUNING: dict[str, Method] = {}
for step in (0.1, 0.3, 1.0):
    for top in (5, 50):
        TUNING[f"ES step_size={step} top_directions={top}"] = rl.ES, {"step_size": step, "top_directions": top}
for step in (0.1, 0.3):
    for optimism in (1, 5, 30):
        settings = {"step_size": step, "bonus": "return", "optimism": optimism, "fourier_features": 0}
        TUNING[f"OccupancyES step_size={step} optimism={optimism}"] = rl.OccupancyES, settings
for name in SETS:
    for step, full_skill in ((0.1, 0), (0.3, 0.8)):
        for optimism in (1, 10):
            settings = DWS | {"decision_set": name, "step_size": step, "full_skill": full_skill, "optimism": optimism}
            TUNING[f"RepES {name} step_size={step} full_skill={full_skill} optimism={optimism}"] = rl.RepES, settings

METHODS: dict[str, Method] = {
    "ES": (rl.ES, {}),
    "ES step 0.3": (rl.ES, {"step_size": 0.3}),
    "ES top 5": (rl.ES, {"top_directions": 5}),
    "OccupancyES": TUNING["OccupancyES step_size=0.3 optimism=5"],
    "RepES Algorithm 5": (rl.RepES, DWS | LITERAL),
    "RepES fixed weight": TUNING["RepES policy step_size=0.1 full_skill=0 optimism=1"],
    "RepES policy set": TUNING["RepES policy step_size=0.3 full_skill=0.8 optimism=10"],
    "RepES history set": TUNING["RepES history step_size=0.3 full_skill=0.8 optimism=1"],
    "RepES latent set": TUNING["RepES latent step_size=0.3 full_skill=0.8 optimism=1"],
}


def path(world: rl.GaussianGridWorld, policy: rl.Policies) -> str:
    """The cells that the policy's likeliest moves lead through, as `xy` pairs."""
    actions, states = policy.outputs(world.one_hot)[0].argmax(1), [0]
    while states[-1] != GOAL and states[-1] not in states[:-1]:
        states.append(world.successor[states[-1], actions[states[-1]]])
    return " ".join(f"{x}{y}" for x, y in CELLS[states])


def curve(method: Method, seed: int) -> list[dict[str, Any]]:
    """One run's policy, judged every so often."""
    cls, settings = method
    world = rl.GaussianGridWorld()
    agent = cls(TASK, seed=seed, eval_episodes=0, **settings)
    rows = []
    for steps in range(0, STEPS + 1, EVERY):
        policy = agent.learn(until=steps).policy
        row = {"seed": seed, "env_steps": steps, "value": round(world.value(policy)[0], 2)}
        rows.append(row | {"outcome": world.outcome(policy)[0], "path": path(world, policy)})
    return rows


def table(methods: dict[str, Method], seeds: range, costly_seeds: range) -> pd.DataFrame:
    """Every run's curve. RepES gets the fewer seeds."""
    pool = loky.get_reusable_executor()
    runs = [
        (name, pool.submit(curve, method, seed))
        for name, method in methods.items()
        for seed in (costly_seeds if method[0] is rl.RepES else seeds)
    ]
    return pd.DataFrame({"method": name} | row for name, run in runs for row in run.result())


if __name__ == "__main__":
    here = Path(__file__).parent
    tuning = table(TUNING, range(100, 104), range(100, 101))
    tuning[tuning.env_steps == STEPS].drop(columns="path").to_csv(here / "tuning.csv", index=False)
    table(METHODS, range(100), range(10)).to_csv(here / "curves.csv", index=False)
    write_record(here / "machine.json", machine())
