"""What the release of format 2 did. Running this file on that release wrote `format_2/`; never write it again."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
from released import outcome
from toys import RELEASED, Point, Valve, make, small

import reprl_nb as rl

FORMAT_2 = Path(__file__).parent / "format_2"
Costly = partial(Valve, reward=1e4)  # Its rewards got a unit other than 1


def shortened(length):
    return lambda: gym.wrappers.TimeLimit(Point(length=None), length)


RUNS = {
    "closure": ("PPO", shortened(6), small("PPO")),
    "array": ("TD3", Valve, small("TD3", env_kwargs={"scale": np.array([1.0, 2.0]), "reward": 1e-4})),
    "init": ("ES", Point, small("ES", init="start.pt")),
    "kernel": ("RepES", "toys:Point", small("ES", window=3, encoder_hidden=(8,))),  # `window` chose the kernel then
}
STUDY = rl.Study(agents=["ES"], envs=[rl.Task(id=Point, kwargs={"length": 5})], seeds=1, steps=50, settings=small("ES"))


def run_study(out, **changes):
    with ThreadPoolExecutor(1) as executor:
        return rl.run_study(STUDY.model_copy(update=changes), out, executor=executor, progress=False)


def record():
    outcomes = {}
    for name in RELEASED:
        agent = make(name, Costly).learn(40)
        agent.save(FORMAT_2 / f"{name}.checkpoint")
        outcomes[f"{name} actions"] = agent.predict(np.eye(2))[0]
        outcomes[f"{name} value"] = agent.value() if hasattr(agent, "value") else np.zeros(0)
        outcomes[f"{name} file"] = outcome(agent.learn(40))
    for path in ("start.pt", FORMAT_2 / "start.pt"):
        make("ES", seed=1).learn(30).save(path, buffers=False)
    for name, (agent, env, settings) in RUNS.items():
        rl.train(agent, env, 50, FORMAT_2 / "runs" / name, **settings)
        outcomes[f"{name} run"] = outcome(rl.train(agent, env, 100, f"whole/{name}", **settings))
    run_study(FORMAT_2 / "study")
    outcomes["study"] = run_study("whole/study", steps=100, seeds=[0, 1]).eval_return
    np.savez_compressed(FORMAT_2 / "outcomes.npz", **outcomes)


if __name__ == "__main__":
    record()
