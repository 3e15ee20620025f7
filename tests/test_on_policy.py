"""PPO and RepPG against Stable-Baselines3, autograd and known values."""

import io
from functools import partial

import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from PIL import Image
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv
from toys import ON_POLICY, Constant, Point, Sampled, Unrepeatable, make

import reprl_nb as rl
from reprl_nb.agents.on_policy.ppo import GAMES


def peer_parameters(policy):
    """Stable-Baselines3's parameters in the order of our vector."""
    parts = policy.mlp_extractor.policy_net, policy.action_net, policy.mlp_extractor.value_net, policy.value_net
    log_std = [policy.log_std] if hasattr(policy, "log_std") else []
    return [param for part in parts for param in part.parameters()] + log_std


@pytest.mark.parametrize("task", ["CartPole-v1", "Pendulum-v1", "MinAtar/Breakout-v1"])
@pytest.mark.parametrize("target_kl", [None, 0.003])
def test_an_update_is_that_of_stable_baselines3(task, target_kl):
    shared = {"target_kl": target_kl} | {"batch_size": 60, "gamma": 0.9, "gae_lambda": 0.8, "max_grad_norm": 0.5}
    ours = {"envs": 2, "chunk_steps": 30, "epochs": 5, "lr": 0.01, "entropy_weight": 0.05, "activation": "tanh"}
    ours["rescale"] = False
    agent = rl.PPO(task, normalise=False, max_episode_steps=13, eval_episodes=0, **ours, **shared)
    envs = DummyVecEnv([partial(rl.make_env, task)] * 2)
    peer = sb3.PPO("MlpPolicy", envs, 0.01, n_steps=30, n_epochs=5, ent_coef=0.05, device="cpu", **shared)
    policy, buffer, before = peer.policy, peer.rollout_buffer, agent.networks.params.detach().clone()
    torch.nn.utils.vector_to_parameters(before.clone(), peer_parameters(policy))

    agent.env_steps, chunk = agent.collect()
    obs = torch.tensor(chunk.obs, dtype=torch.float32).unflatten(2, envs.observation_space.shape)
    actions = torch.tensor(chunk.outputs.argmax(-1) if agent.spaces.discrete else chunk.outputs)
    assert chunk.finals
    with torch.no_grad():
        for t in range(30):
            values, log_prob, _ = policy.evaluate_actions(obs[t], actions[t])
            rewards = chunk.rewards[t].copy()
            for i in range(2):  # The peer adds the value beyond a time limit to the reward
                if (t, i) in chunk.finals:
                    final = torch.tensor(chunk.finals[t, i]).reshape(obs[t, :1].shape)
                    rewards[i] += 0.9 * policy.predict_values(final).item()
            buffer.add(obs[t].numpy(), actions[t].numpy(), rewards, chunk.ended[t - 1], values, log_prob)
        buffer.compute_returns_and_advantage(policy.predict_values(obs[-1]), chunk.ended[-1])
    peer.set_logger(Logger(None, []))
    peer.train()
    agent.update(chunk)

    theirs = torch.nn.utils.parameters_to_vector(peer_parameters(policy)).detach()
    assert peer.logger.name_to_value["train/clip_fraction"] > 0
    assert (agent.optimiser.calls == 5) == (target_kl is None)
    assert (agent.networks.params - theirs).norm() < 0.005 * (theirs - before).norm()


@pytest.mark.parametrize("name", ON_POLICY)
@pytest.mark.parametrize(("terminates", "value"), [(False, 10), (True, 1 / 0.28)])
def test_only_termination_stops_the_bootstrap(name, terminates, value):
    """With λ = 0 and one state, termination at every fifth step gives V = 1 + 0.9 × 0.8 V."""
    settings = {"gamma": 0.9, "gae_lambda": 0, "lr": 0.03, "batch_size": 10, "eval_episodes": 0, "normalise": False}
    agent = make(name, partial(Constant, terminates), **settings).learn(1200)
    assert agent.history.value_target.iloc[-1] == pytest.approx(value, abs=0.3)


def test_the_regulariser_adds_the_gradient_of_the_distance_to_the_best_candidate():
    seen = []

    def candidates(search):
        seen.append(search.params + search.rng.normal(size=(3, len(search.params))))
        return seen[-1]

    agent = make("RepPG", decision_set=candidates, rule=lambda *_: np.array([0.0, 2.0, 1.0]), regulariser=0.7).learn(1)
    params, grad = agent.networks.params, torch.randn(len(agent.networks.params))
    distance = (params[: seen[-1].shape[1]] - torch.tensor(seen[-1][1], dtype=torch.float32)).norm()
    torch.testing.assert_close(agent.regularise(grad.clone()), grad + torch.autograd.grad(0.7 * distance, params)[0])
    assert len(seen) == 1
    make("RepPG", decision_set=candidates, choose_every="step").learn(1)
    assert len(seen) == 1 + 6  # Two epochs of three minibatches


def test_the_control_ignores_the_scores():
    def params(sign, **settings):
        return make("RepPG", rule=lambda _, x, rng: sign * np.arange(len(x)), **settings).learn(20).policy.params

    np.testing.assert_array_equal(params(1, choice="random"), params(-1, choice="random"))
    assert not np.array_equal(params(1), params(-1))


def test_the_critic_completes_the_bandits_returns():
    agent = make("RepPG", Constant, gamma=0.5, chunk_steps=3, normalise=False, rescale=False)
    value = agent.estimate_values(make("PPO", Constant).collect()[1]).values[0, 0]
    targets = np.unique(agent.learn(1).bandit.memory.rounds[-1]["targets"].numpy().round(5))
    np.testing.assert_allclose(targets, sorted(2 - 0.5**n * (2 - value) for n in (1, 2, 3)), atol=1e-4)


def test_the_noise_starts_at_initial_std_and_spans_the_bounds():
    for init in (None, make("PPO", partial(Point, 2, 10))):
        agent = make("PPO", partial(Point, 2, 10), initial_std=0.1, init=init)
        assert agent.predict(np.zeros((2000, 2)), deterministic=False)[0].std() == pytest.approx(0.1 * 4, rel=0.05)
    with pytest.warns(UserWarning, match="initial_std has no effect"):
        rl.PPO("CartPole-v1", initial_std=0.1)
    agent = make("PPO", partial(Point, 2, 10), initial_std=1)
    actions = agent.predict(np.zeros((500, 2)), deterministic=False)[0]
    assert (actions.min(), actions.max()) == (2, 10) and len(np.unique(actions)) > 500


def test_a_resume_that_cannot_be_exact_says_so():
    make("PPO", Unrepeatable).learn(10).save("agent.pt")
    with pytest.warns(UserWarning, match="inexact"):
        assert rl.load("agent.pt", env=Unrepeatable).learn(10).inexact_resumes == [10]


@pytest.mark.parametrize("game", GAMES)
def test_every_game_has_its_settings_and_resumes_exactly(game):
    task = f"MinAtar/{game}-v1"
    assert rl.PPO(task).settings.envs == 64
    make("RepPG", task, chunk_steps=20, batch_size=40, eval_episodes=0).learn(80).save("agent.pt")
    whole = make("RepPG", task, chunk_steps=20, batch_size=40, eval_episodes=0).learn(160)
    np.testing.assert_array_equal(rl.load("agent.pt").learn(80).policy.params, whole.policy.params)
    assert whole.streams.all[0].env.unwrapped.game.sticky_action_prob == 0.1


def test_actions_of_any_shape():
    actions = spaces.Box(2, 5, (2, 2))
    settings = {"lr": 0.01, "gamma": 0, "chunk_steps": 50, "batch_size": 50, "eval_episodes": 0}
    agent = make("PPO", partial(Sampled, spaces.Box(-1, 1, (2,)), actions), **settings).learn(1500)
    assert agent.predict(np.zeros(2))[0].mean() > 4  # The reward is their sum


def test_minatar_is_filmed_in_its_own_colours():
    film = rl.record(rl.PPO("MinAtar/Breakout-v1"), steps=3, width=40)
    frame = np.array(Image.open(io.BytesIO(film.gif)).convert("RGB"))
    env = rl.make_env("MinAtar/Breakout-v1", render_mode="rgb_array")
    env.reset(seed=0)
    np.testing.assert_allclose(frame / 255, env.render().repeat(4, 0).repeat(4, 1), atol=0.01)
