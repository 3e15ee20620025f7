"""Another library's model acts here as it does there, or is refused."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import sb3_contrib
import stable_baselines3 as sb3
import torch
from gymnasium.spaces import Box, Dict, Discrete
from released import FORMAT_1
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn
from toys import Point, Sampled, Valve, make

import reprl_nb as rl

PARTS = [("speed", Box(0, 8, (2,))), ("gear", Discrete(3)), ("angle", Box(-1, 1, (1,)))]
Given = partial(Sampled, Dict(PARTS), Box(-2, 2, (1,)))
Sorted = partial(Sampled, Dict(dict(PARTS)), Box(-2, 2, (1,)))


def ppo(env, cls=sb3.PPO, **options):
    policy = "MultiInputPolicy" if isinstance(env.observation_space, Dict) else "MlpPolicy"
    return cls(policy, env, n_steps=16, batch_size=16, learning_rate=0.02, seed=0, **options).learn(16)


class Written(nn.Module):
    """Its layers are declared out of order, and its functions are not modules."""

    def __init__(self, between, last=lambda x: x):
        super().__init__()
        self.out, self.first, self.between, self.last = nn.Linear(16, 2), nn.Linear(2, 16), between, last

    def forward(self, obs):
        return self.last(self.out(self.between(self.first(obs))))


def test_relu_is_read_where_no_action_would_show_it():
    env = partial(Sampled, Box(-1, 1, (2,)), Discrete(2))
    module = Written(torch.relu)
    module.out.bias.data = torch.tensor([50.0, 0.0])
    assert rl.ES(env, init=module).settings.activation == "relu"


def test_a_last_tanh_must_reach_the_bounds():
    wide = partial(Point, -3, 3)
    module = Written(nn.functional.relu, lambda x: 3 * x.tanh())
    assert rl.evaluate(rl.ES(wide, init=module), 2) == pytest.approx(rl.evaluate(module, 2, env=wide), rel=1e-4)
    with pytest.raises(ValueError, match="must be scaled"):
        rl.ES(wide, init=Written(torch.relu, torch.tanh))


@pytest.mark.parametrize("between", [nn.ReLU6(), nn.LeakyReLU(1e-6), lambda x: x.relu() + x, nn.LayerNorm(16)])
def test_other_functions_are_refused_however_alike(between):
    with pytest.raises(ValueError, match="tanh or ReLU"):
        rl.ES(Point, init=Written(between))


@pytest.mark.filterwarnings("ignore:.*clipping")
def test_keys_in_another_order_and_vecnormalize_over_some_of_them():
    model = ppo(VecNormalize(DummyVecEnv([Given]), norm_obs_keys=["speed"]))
    wanted = rl.evaluate(model, 3, env=Given)
    for source in (model, rl.PPO(Given, init=model)):
        agent = rl.ES(Sorted, init=source)
        assert rl.evaluate(agent, 3, env=Given) == pytest.approx(wanted, rel=1e-4)


def test_other_spaces_are_refused():
    model = ppo(Point())
    for call in (partial(rl.evaluate, model), partial(rl.ES, init=model), partial(rl.ES, init=make("ES"))):
        with pytest.raises(ValueError, match="was made for"):
            call(env=partial(Point, -3, 3))
    renamed = partial(Sampled, Dict([(key.upper(), part) for key, part in PARTS]), Box(-2, 2, (1,)))
    with pytest.raises(ValueError, match="was made for"):
        rl.ES(renamed, init=rl.ES(Given))


@pytest.mark.parametrize(
    "task", [partial(Sampled, Box(10, 20, (2,)), Box(-1, 1, (1,))), Point], ids=["bounded", "wide"]
)
@pytest.mark.parametrize("cls", [sb3.PPO, sb3.TD3])
def test_a_model_needs_the_vecnormalize_that_it_trained_with(cls, task):
    options = (
        {"n_steps": 16, "batch_size": 16} if cls is sb3.PPO else {"buffer_size": 50, "policy_kwargs": {"net_arch": [8]}}
    )
    for wrap in (VecNormalize, lambda env: env):
        env = wrap(DummyVecEnv([task]))
        model = cls("MlpPolicy", env, seed=0, **options).learn(16)
        model.save("model.zip")
        wanted = rl.evaluate(model, 2, env=task)
        assert rl.evaluate(cls.load("model.zip", env=env), 2, env=task) == pytest.approx(wanted)
        if wrap is VecNormalize:
            with pytest.raises(ValueError, match="trained with VecNormalize"):
                rl.evaluate(cls.load("model.zip"), env=task)
        else:
            assert rl.evaluate(cls.load("model.zip"), 2, env=task) == pytest.approx(wanted)


@pytest.mark.filterwarnings("ignore:.*switched off")
def test_a_policy_that_trained_under_gymnasiums_normaliser_is_not_played_without_it():
    def env():
        return gym.wrappers.NormalizeObservation(Point())

    for call in (partial(rl.evaluate, ppo(env())), partial(rl.load, FORMAT_1 / "ES.checkpoint")):
        with pytest.raises(ValueError, match="does not hold the statistics"):
            call(env=env)


@pytest.mark.filterwarnings("ignore:.*cannot act exactly")
def test_a_module_is_imitated_where_the_tasks_observations_lie():
    module = nn.Linear(2, 1)
    module.weight.data, module.bias.data = torch.tensor([[0.8, 0]]), torch.tensor([-160.0])
    agent = make("TD3", partial(Valve, offset=0, slope=0.8, origin=200), init=module, hidden=(32,))
    assert rl.evaluate(agent).mean() > -0.2  # Doing nothing scores -2


def test_probabilities_are_sampled_as_their_logits_are():
    task = partial(Sampled, Box(-9, 9, (2,)), Discrete(3))
    logits = nn.Linear(2, 3)
    modules = logits, nn.Sequential(logits, nn.Softmax(-1))
    assert np.array_equal(*(rl.evaluate(module, 20, env=task, deterministic=False) for module in modules))


def test_masks_are_obeyed_through_wrappers_and_init_refuses_to_drop_them():
    class OnlyTheLast(Sampled):
        def action_masks(self):
            return np.arange(5) == 4 - self.t

    task = partial(OnlyTheLast, Box(-1, 1, (2,)), Discrete(5))
    model = ppo(task(), sb3_contrib.MaskablePPO)
    assert rl.evaluate(model, 2, env=lambda: gym.Wrapper(task())).tolist() == [4 + 3 + 2 + 1] * 2
    assert rl.evaluate(rl.PPO(task, init=model), 1) == 4 + 3 + 2 + 1
    with pytest.raises(ValueError, match="action masks"):
        rl.PPO(partial(Sampled, Box(-1, 1, (2,)), Discrete(5)), init=model)


def test_the_seed_fixes_every_source_of_chance():
    task = partial(Sampled, Box(-1, 1, (2,)), Discrete(5))
    model = sb3.DQN("MlpPolicy", task(), buffer_size=1)
    model.exploration_rate = 0.5
    for policy in (model, lambda obs: np.random.randint(5)):  # noqa: NPY002
        first, again, other = (rl.evaluate(policy, 5, seed, task, deterministic=False).tolist() for seed in (0, 0, 1))
        assert first == again != other


def test_a_policy_with_no_noise_does_not_pretend_to_sample():
    with pytest.raises(ValueError, match="pass its agent"):
        rl.evaluate(make("PPO").learn(0).best, deterministic=False)
