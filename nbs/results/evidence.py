"""The tables of the results pages. A figure is computed here wherever it is shown, so no two pages can disagree."""

from pathlib import Path

import pandas as pd
from IPython.display import Markdown
from scipy.stats import binomtest

import reprl_nb as rl

HERE = Path(__file__).parent


def curves(studies: str) -> pd.DataFrame:
    """The curves of some studies. Where two ran an agent on a task, the first counts; `a+b` pools their seeds."""
    parts = {part: name for name in studies.split() for part in name.split("+")}
    files = {part: HERE / (part if part.endswith(".csv") else f"{part}/curves.csv") for part in parts}
    table = pd.concat(rl.read_curves(files[part]).assign(study=name) for part, name in parts.items())
    table["env"] = table.env.str.replace(r"MinAtar/|-v\d| without contact forces|Continuous(?=-v3)", "", regex=True)
    return table[table.study == table.groupby(["agent", "env"]).study.transform("first")]


def steps(count: float) -> str:
    return f"{count / 1e6:g}M" if count >= 1e6 else f"{count / 1e3:g}k"


def number(value: float, size: float, sign: str = "") -> str:
    """With the decimals that suit numbers of this size."""
    return f"{value:{sign}z,.{0 if size >= 20 else 1 if size >= 2 else 2}f}".replace("-", "−")


def leads(studies: str | pd.DataFrame, agent: str, *rivals: str, measure: str = "final") -> pd.DataFrame:
    """The agent's lead over each rival on each task, with its interval. The measure `max` is a run's best score."""
    table = curves(studies) if isinstance(studies, str) else studies
    if measure == "max":
        table = table.groupby(["agent", "env", "seed"], as_index=False, sort=False).max()
    rows = []
    for rival in rivals:
        for env, row in rl.compare(table, agent, rival, measure.replace("max", "final")).iterrows():
            size = max(abs(row.low), abs(row.high))
            ends = f"{number(row.low, size)} to {number(row.high, size)}"
            seeds = " and ".join(dict.fromkeys(f"{count:.0f}" for count in (row.seeds, row.baseline_seeds)))
            words = {"Task": f"{env}, {steps(row.env_steps)} steps, {seeds} seeds", "Agent": agent, "Rival": rival}
            words["Rival's mean"] = number(row.baseline_mean, max(size, abs(row.baseline_mean)))
            words["Lead"] = f"{number(row.difference, size, '+')} ({ends})".replace(" ", "\N{NO-BREAK SPACE}")
            rows.append(words | {"env": env, "low": row.low, "high": row.high, "baseline": row.baseline_mean})
    return pd.DataFrame(rows)


def finals(studies: str | pd.DataFrame) -> pd.DataFrame:
    """Each seed's last score, and their median."""
    table = rl.final_returns(curves(studies) if isinstance(studies, str) else studies)
    rows = []
    for (env, agent), row in table.iterrows():
        runs = row.drop(["median", "env_steps"]).dropna()
        size = runs.abs().max() if runs.abs().max() > 0.5 else 100
        words = {"Task": f"{env}, {steps(row.env_steps)} steps", "Agent": agent, "Median": number(row["median"], size)}
        rows.append(words | {"Each seed": "; ".join(number(run, size) for run in runs), "env": env})
    return pd.DataFrame(rows)


def routes(*studies: str) -> pd.DataFrame:
    """How many of each agent's last policies take the GridWorld's upper route, with the share's exact interval."""
    table = pd.concat(pd.read_csv(HERE / study / "routes.csv") for study in studies)
    rows = []
    for agent, runs in table.groupby("agent", sort=False):
        test = binomtest((runs.outcome == "upper route").sum(), len(runs))
        low, high = test.proportion_ci()
        words = {"Agent": agent, "Upper route": f"{test.k} of {test.n} ({low:.0%} to {high:.0%})"}
        rows.append(words | {"Usual outcome": runs.outcome.mode()[0], "low": low, "high": high})
    return pd.DataFrame(rows)


def skill() -> pd.DataFrame:
    """Each model's mean skill in each run, as curves of one point."""
    means = pd.read_csv(HERE / "skill/skill.csv").groupby(["model", "target", "seed"], as_index=False).skill.mean()
    names = means.model.str.replace("RepES", "kernel") + means.target.map({"episode": "", "inner": ", inner returns"})
    return means.assign(agent=names, env="HalfCheetah", env_steps=3e6, eval_return=means.skill)


def show(*tables: pd.DataFrame) -> Markdown:
    """The columns with a capital, as one table."""
    table = pd.concat(tables).filter(regex="^[A-Z]")
    if "Agent" in table and table.Agent.nunique() == 1:
        table = table.drop(columns="Agent").rename(columns={"Lead": f"Lead of {table.Agent.iloc[0]}"})
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return Markdown("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines))
