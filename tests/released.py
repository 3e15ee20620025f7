"""What the release of format 1 did. Running this file on that release wrote `format_1/`; never write it again."""

import inspect
import json
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from toys import RELEASED, VARIANTS, Point, encoder, make, small

import reprl_nb as rl

FORMAT_1 = Path(__file__).parent / "format_1"

RUNS = {  # Their records name our classes and functions by the modules that then held them
    "class": ("RepES", Point, small("RepES", hidden=(3,), encoder=rl.DWS, rule=rl.OFUL(2))),
    "text": ("RepRL", "toys:Point", small("RepRL", hidden=(3,), encoder="reprl_nb.encoders.lpe:LPE", latent=2)),
    "env": ("ES", rl.GaussianGridWorld, small("ES")),
    "partial": ("TD3", partial(rl.make_env, "Pendulum-v1", max_episode_steps=8), small("TD3")),
}
STUDY = rl.Study(
    agents=["ES", rl.Variant(agent="RepES", settings=small("RepES", encoder=partial(rl.MLPEncoder, hidden=(4,))))],
    envs=["toys:Point"],
    seeds=1,
    steps=50,
    settings=small("ES"),
)


def label(name, settings):
    shown = [f"{key}={getattr(value, '__name__', value)}" for key, value in settings.items()]
    return " ".join([name, *shown])


def outcome(agent):
    """The weights, and then the history."""
    return np.r_[agent.policy.params[0], agent.history.to_numpy().ravel()].astype(np.float32)


def arguments(function):
    return [
        name if found.default is found.empty else f"{name}={found.default!r}"
        for name, found in inspect.signature(function).parameters.items()
    ]


def interface():
    """Each public name and each of its public members, with its arguments."""
    found = {}
    for name in rl.__all__:
        thing = getattr(rl, name)
        found[name] = [] if inspect.isclass(thing) and issubclass(thing, Exception) else arguments(thing)
        for base in getattr(thing, "__mro__", ()):
            for member, value in vars(base).items() if base.__module__.startswith("reprl_nb") else ():
                if not member.startswith(("_", "model_")):
                    found[f"{name}.{member}"] = arguments(value) if inspect.isfunction(value) else []
    return found


def flags(text):
    return sorted(set(re.findall(r"--[a-z][a-z-]+", text)))


def record():
    agents = [getattr(rl, name) for name in RELEASED]
    presets = {cls.__name__: cls.resolve(None, "paper", {}).model_dump() for cls in agents if cls.presets}
    commands = ["demo", "study", "report", *(f"train {name}" for name in RELEASED)]
    helps = {
        command: flags(subprocess.getoutput(f"COLUMNS=200 {sys.executable} -m reprl_nb {command} --help"))
        for command in commands
    }
    for name, content in {"presets": presets, "interface": interface(), "flags": helps}.items():
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items()]
        (FORMAT_1 / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

    outcomes = {label(name, settings): outcome(make(name, **settings).learn(100)) for name, settings in VARIANTS}
    for name in RELEASED:
        outcomes[f"{name} file"] = outcome(rl.load(FORMAT_1 / f"{name}.checkpoint", env=Point).learn(50))
    for name, (agent, env, settings) in RUNS.items():
        rl.train(agent, env, 50, FORMAT_1 / "runs" / name, **settings)
        outcomes[f"{name} run"] = outcome(rl.train(agent, env, 200, f"whole/{name}", **settings))
    rl.run_study(STUDY, FORMAT_1 / "study", progress=False)
    rl.run_study(STUDY.model_copy(update={"steps": 100}), "whole/study", progress=False).to_csv(FORMAT_1 / "study.csv")
    make("SAC").learn(50).save(FORMAT_1 / "small.checkpoint", buffers=False)
    own = make("TD3GOPE", encoder=encoder).learn(50)
    own.save(FORMAT_1 / "own.checkpoint")
    outcomes["own file"] = outcome(own.learn(50))
    outcomes["small file"] = outcome(rl.load(FORMAT_1 / "small.checkpoint"))
    np.savez_compressed(FORMAT_1 / "outcomes.npz", **outcomes)


if __name__ == "__main__":
    record()
