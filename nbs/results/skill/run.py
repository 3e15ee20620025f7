"""Show several models one RepES run, and measure their skill. `python run.py` writes skill.csv."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import reprl_nb as rl
from reprl_nb.agents.bandit_settings import make_bandit
from reprl_nb.core.spaces import Array
from reprl_nb.core.threads import limit_threads
from reprl_nb.lab.running.folders import machine, write_record
from reprl_nb.representation.bandit.memory import inner_returns
from reprl_nb.representation.bandit.policy_bandit import PolicyBandit
from reprl_nb.representation.bandit.skill import skill

TASK, ROUNDS = "HalfCheetah-v5", 30


class RawRidge:
    """Ridge regression on the perturbations of the weights. Its window and λ were chosen on seeds 100 and 101."""

    def __init__(self, inner: bool, rng: np.random.Generator) -> None:
        self.inner, self.rng = inner, rng
        self.rounds: list[tuple[Array, Array]] = []

    def add(self, policies: rl.Policies, returns: Array, episodes: list[rl.Episode]) -> None:
        if self.inner:
            returns = np.array([inner_returns(episode.rewards, 0.995, 8, self.rng)[1].mean() for episode in episodes])
        offsets = (policies.params - policies.params.mean(0)) / 0.03
        self.rounds = [*self.rounds, (offsets, (returns - returns.mean()) / returns.std())][-4:]

    def fit(self, policy: rl.Policies) -> None:
        offsets, returns = map(np.concatenate, zip(*self.rounds, strict=True))
        self.weights = rl.RidgePosterior(offsets.shape[1], 2 * offsets.shape[1]).update(offsets, returns).mean

    def predict(self, policies: rl.Policies) -> Array:
        return policies.params @ self.weights


def measure(seed: int) -> Iterator[tuple[str, str, int, int, float]]:
    agent = rl.RepES(TASK, seed=seed, eval_episodes=0, encoder="kernel", slope="sampled")
    rng = np.random.default_rng(seed)
    models: dict[tuple[str, str], PolicyBandit | RawRidge] = {}
    for target in ("episode", "inner"):
        models["ridge on raw weights", target] = RawRidge(target == "inner", rng)
        for name in ("RepES", "RepES on shuffled returns", "trained probe encoder"):
            if (name, target) != ("RepES", "episode"):  # That one is the agent's own
                settings = agent.settings.model_copy(
                    update={"target": target, "encoder": "probe" if "probe" in name else "kernel"}
                )
                models[name, target] = make_bandit(settings, agent.policy, settings.noise_std, rng)

    for index in range(ROUNDS):
        population = agent.ask()
        episodes = agent.play_episodes(population, population.seeds)
        returns = np.array([episode.rewards.sum() for episode in episodes])
        agent.tell(episodes)
        skills = {("RepES", "episode"): agent.rounds.skill.iloc[-1]}
        for (name, target), model in models.items():
            skills[name, target] = skill(model.predict(population), returns) if index else np.nan
            order = rng.permutation(len(returns)) if "shuffled" in name else np.arange(len(returns))
            memory = model.memory if isinstance(model, PolicyBandit) else model
            memory.add(population, returns[order], [episodes[row] for row in order])
            model.fit(agent.policy)
        for (name, target), value in skills.items() if index else []:
            yield name, target, seed, agent.env_steps, round(value, 4)


if __name__ == "__main__":
    with limit_threads(1):
        rows = [row for seed in range(5) for row in measure(seed)]
    table = pd.DataFrame(rows, columns=["model", "target", "seed", "env_steps", "skill"])
    table.to_csv(Path(__file__).with_name("skill.csv"), index=False)
    write_record(Path(__file__).with_name("machine.json"), machine())
