"""Saved files: what opens, and what is refused."""

import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from toys import Point, encoder, make

import reprl_nb as rl
from reprl_nb.core.checkpoints import read_checkpoint, write_checkpoint


@pytest.fixture
def saved():
    agent = make("ES", "Pendulum-v1", max_episode_steps=5).learn(40)
    agent.save("agent.pt")
    return agent


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "text"])
def test_a_damaged_file_is_refused(saved, damage):
    data = Path("agent.pt").read_bytes()
    at = data.index(saved.params.tobytes())
    flipped = data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
    Path("agent.pt").write_bytes({"empty": b"", "cut": data[:-50], "flipped": flipped, "text": b"hello"}[damage])
    with pytest.raises(rl.CheckpointError, match="damaged"):
        rl.load("agent.pt")


def test_foreign_and_newer_files_are_refused(saved):
    torch.save(torch.load("agent.pt") | {"version": 4}, "newer.pt")
    torch.save(torch.nn.Linear(1, 1).state_dict(), "foreign.pt")
    with pytest.raises(rl.CheckpointError, match="Upgrade"):
        rl.load("newer.pt")
    with pytest.raises(rl.CheckpointError, match="not a reprl_nb checkpoint"):
        rl.load("foreign.pt")
    with pytest.raises(rl.CheckpointError, match="holds ES, not TD3"):
        rl.TD3.load("agent.pt")


def test_loading_runs_no_code(saved, tmp_path, monkeypatch):
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    torch.save(torch.load("agent.pt") | {"content": Trap()}, "trap.pt")
    with pytest.raises(rl.CheckpointError):
        rl.load("trap.pt")

    Path("named.py").write_text("import os; os.mkdir('ran')")
    monkeypatch.syspath_prepend(tmp_path)
    write_checkpoint("named.pt", read_checkpoint("agent.pt") | {"env": "named:Pendulum-v1"})
    with pytest.raises(ValueError, match="Pass it again"):
        rl.evaluate(rl.load("named.pt"))
    assert not Path("ran").exists()


def test_a_file_written_on_a_gpu_loads():
    agent = make("TD3").learn(30)
    agent.save("cpu.pt")
    with zipfile.ZipFile("cpu.pt") as source, zipfile.ZipFile("gpu.pt", "w") as target:
        for member in source.namelist():  # Relabel the storages and the setting, as a GPU would have written them
            target.writestr(member, source.read(member).replace(b"X\x03\x00\x00\x00cpu", b"X\x06\x00\x00\x00cuda:0"))
    assert b"cuda:0" in Path("gpu.pt").read_bytes()
    np.testing.assert_array_equal(rl.load("gpu.pt", env=Point).learn(9).policy.params, agent.learn(9).policy.params)


def test_without_its_own_objects_an_agent_acts_but_says_what_training_needs():
    agent = make("RepES", encoder=encoder).learn(50)
    agent.save("agent.pt")
    loaded = rl.load("agent.pt")
    np.testing.assert_array_equal(loaded.predict(np.ones(2))[0], agent.predict(np.ones(2))[0])
    with pytest.raises(ValueError, match="pass encoder="):
        loaded.learn(1)


def test_a_file_without_buffers_is_small():
    agent = rl.TD3("Pendulum-v1", eval_episodes=0).learn(50)
    agent.save("whole.pt")
    agent.save("policy.pt", buffers=False)
    assert 20 * Path("policy.pt").stat().st_size < Path("whole.pt").stat().st_size < 3e6
    with pytest.raises(ValueError, match="buffers=False"):
        rl.load("policy.pt").learn(1)


@pytest.mark.parametrize("name", ["ES", "PPO", "TD3"])
def test_a_file_that_only_acts_does_what_it_can_and_says_why_not(name):
    agent = make(name).learn(50)
    agent.save("agent.pt", buffers=False)
    rl.load("agent.pt").save("again.pt")
    loaded = type(agent).load("again.pt", env=Point)
    assert isinstance(loaded, type(agent)) and repr(loaded) == repr(agent) and loaded.history.equals(agent.history)
    np.testing.assert_array_equal(rl.evaluate(loaded), rl.evaluate(agent))
    loaded.close()
    with pytest.raises(ValueError, match="buffers=False"):
        loaded.ask() if name == "ES" else loaded.predict(np.zeros(2), deterministic=False)
