"""PPO with convolutions, or a network of the user's own."""

from functools import partial

import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces
from torch import nn
from toys import Point, Sampled, Spot, make, network, small

import reprl_nb as rl


def test_it_learns_from_pixels_that_stay_bytes():
    agent = rl.PPO(Spot, network="cnn", envs=4, chunk_steps=32, batch_size=64, epochs=4).learn(1500)
    assert rl.evaluate(agent, 50).mean() > 0.9
    assert agent.estimate_values(agent.collect()[1]).inputs.obs.dtype == torch.uint8
    assert agent.play_episodes(agent.policy, [0])[0].obs.dtype == np.uint8


@pytest.mark.parametrize("choice", ["cnn", network])
def test_it_resumes_exactly(choice):
    rl.check_agent(rl.PPO, Spot, 30, **small("PPO", network=choice))


@pytest.mark.parametrize(("choice", "shape"), [("cnn", (40, 36, 3)), ("cnn", (2, 16, 16, 3)), (network, (8, 8))])
def test_the_best_file_and_the_exports_act_alike(choice, shape, tmp_path):
    env = partial(Sampled, spaces.Box(0, 255, shape, np.uint8), spaces.Box(-1, 1, (2,)))
    best = make("PPO", env, network=choice).learn(30).best
    best.save(tmp_path / "best.pt")
    agent = rl.load(tmp_path / "best.pt", **{"network": choice} if callable(choice) else {})
    obs = np.random.default_rng(0).integers(256, size=(3, *shape), dtype=np.uint8)
    agent.export(tmp_path / "agent.onnx")
    [exported] = onnxruntime.InferenceSession(tmp_path / "agent.onnx").run(None, {"obs": obs.astype(np.float32)})
    module = agent.to_module()
    one_by_one = [module(torch.tensor(image)).numpy() for image in obs]
    for actions in agent.predict(obs)[0], module(torch.tensor(obs)).numpy(), one_by_one, exported:
        np.testing.assert_allclose(actions, best.predict(obs)[0], atol=1e-5)
    assert np.ptp(exported, axis=0).min() > 1e-4


def test_a_board_of_zeros_and_ones_keeps_its_size():
    seen = []

    def spy(space):
        module = nn.Flatten()
        module.register_forward_hook(lambda _, inputs, outputs: seen.append(outputs.max().item()))
        return module

    make("PPO", partial(Sampled, spaces.Box(0, 1, (4, 4), np.uint8), spaces.Discrete(2)), network=spy).learn(10)
    assert max(seen) == 1


@pytest.mark.parametrize(("env", "choice"), [(Spot, "cnn"), (Point, network)])
def test_init_carries_a_network_over(env, choice):
    source = make("PPO", env, network=choice).learn(30)
    heir = rl.PPO(env, init=source, seed=1, **{"network": choice} if callable(choice) else {})
    obs = source.spaces.flatten(env().reset(seed=0)[0])[None]
    np.testing.assert_allclose(heir.policy.outputs(obs), source.policy.outputs(obs), atol=1e-6)


def test_a_dict_arrives_whole_and_what_is_frozen_stays():
    class Own(nn.Module):
        def __init__(self, space):
            super().__init__()
            self.frozen, self.free = nn.Linear(6, 4).requires_grad_(False), nn.Linear(3, 4)

        def forward(self, obs):
            assert obs["grid"].shape[1:] == (2, 3)
            return self.frozen(obs["grid"].flatten(1)) + self.free(obs["door"])

    space = spaces.Dict(grid=spaces.Box(-1, 1, (2, 3)), door=spaces.Discrete(3))
    agent = make("PPO", partial(Sampled, space, spaces.Discrete(2)), network=Own)
    before = agent.to_module().state_dict()
    after = agent.learn(30).to_module().state_dict()
    changed = [name for name in before if "module" in name and not torch.equal(before[name], after[name])]
    assert [name.split(".")[-2] for name in changed] == ["free", "free"]


def test_a_file_never_supplies_the_network(tmp_path):
    agent = rl.train("PPO", Spot, 20, tmp_path, **small("PPO", network="toys:network"))
    assert b"toys" not in (tmp_path / "checkpoint.pt").read_bytes()
    image = Spot().reset(seed=0)[0]
    with pytest.raises(ValueError, match=r"rl.load\(path, network="):
        rl.load(tmp_path / "checkpoint.pt").predict(image)
    for name in "checkpoint.pt", "best.pt":
        with pytest.raises(ValueError, match="do not fit this network"):
            rl.load(tmp_path / name, network=partial(network, width=7)).predict(image)
    again = rl.train("PPO", Spot, 40, tmp_path, **small("PPO", network="toys:network"))
    assert np.array_equal(again.policy.params, agent.learn(until=40).policy.params)


class Faint(Spot):
    def reset(self, **kwargs):
        return super().reset(**kwargs)[0] / 300, {}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rl.PPO(Point, network="cnn"), "needs a Box of images"),
        (lambda: rl.PPO(Spot, network="CNN"), "Did you mean 'cnn'"),
        (lambda: rl.PPO(Spot, network=nn.Flatten()), "takes a function"),
        (lambda: rl.PPO(Spot, network=lambda space: nn.Identity()), r"\(batch, features\)"),
        (lambda: rl.PPO(Spot, network=lambda space: nn.Conv2d(3, 4, 3)), "cannot read a batch"),
        (lambda: rl.PPO(Spot, network="cnn", init=rl.PPO(Spot)), "has the same network"),
        (lambda: rl.ES(Spot, init=rl.PPO(Spot, network="cnn")), "only a PPO"),
        (lambda: rl.RepAC(Spot, init=rl.PPO(Spot, network="cnn")), "only a PPO"),
        (lambda: rl.RepPG(Spot, network="cnn"), "Only PPO"),
        (lambda: rl.PPO(Faint, network="cnn").learn(1), "not whole numbers"),
        *((partial(cls, partial(Spot, (96, 96, 3))), "network='cnn'") for cls in (rl.ES, rl.RepPG, rl.RepAC)),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
