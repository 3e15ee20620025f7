"""Train on the GridWorld, and print exact values: `python run.py PATTERN FIRST_SEED SEEDS >> curves.csv`.

Seeds from 100 run the settings in `TUNING`, for tuning.csv. `PATTERN` picks methods by name, as a shell would.
"""

import sys
from fnmatch import fnmatch
from typing import Any

import reprl_nb as rl
from reprl_nb.envs.gridworld import CELLS, GOAL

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
        settings = {"step_size": step, "optimism": optimism, "fourier_features": 0}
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


def main(pattern: str, first: int, seeds: int) -> None:
    world = rl.GaussianGridWorld()
    for seed in range(first, first + seeds):
        for name, (cls, settings) in (TUNING if seed >= 100 else METHODS).items():
            if fnmatch(name, pattern):
                agent, rows = cls(TASK, seed=seed, eval_episodes=0, **settings), []
                for steps in range(0, STEPS + 1, EVERY):
                    policy = agent.learn(until=steps).policy
                    rows.append(f"{name},{seed},{steps},{world.value(policy)[0]:.2f},{world.outcome(policy)[0]}")
                    rows[-1] += "" if seed >= 100 else f",{path(world, policy)}"
                print(*(rows[-1:] if seed >= 100 else rows), sep="\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
