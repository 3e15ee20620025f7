"""Action masks are obeyed wherever an action is chosen. `Shelves` raises on an illegal one."""

from functools import partial

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from toys import AGENTS, OFF_POLICY, Shelves, make, small

import reprl_nb as rl

DISCRETE = [name for name in AGENTS if name not in OFF_POLICY]


def wrapped(heads=(4,)):
    return gym.wrappers.RecordEpisodeStatistics(gym.wrappers.TransformReward(Shelves(heads), float))


@pytest.mark.parametrize("heads", [(4,), (3, 2)])
@pytest.mark.parametrize("name", DISCRETE)
def test_training_evaluation_and_a_resume_are_legal(name, heads, tmp_path):
    env = partial(wrapped, heads)
    agent = make(name, env).learn(33)
    agent.save(tmp_path / "agent.pt")
    loaded = rl.load(tmp_path / "agent.pt", env=env)
    assert np.array_equal(loaded.learn(until=80).policy.params, agent.learn(until=80).policy.params)
    assert np.array_equal(rl.evaluate(agent.to_module(), 3, env=env), rl.evaluate(agent, 3))
    assert rl.evaluate(agent, 3, deterministic=False).shape == rl.evaluate(agent.best, 3).shape


@pytest.mark.parametrize(("name", "steps"), [("PPO", 1000), ("RepES", 1500), ("RepAC", 600)])
def test_it_learns_the_best_legal_option(name, steps):
    settings = {"PPO": {"lr": 0.01, "chunk_steps": 25, "batch_size": 25}, "RepES": {"directions": 8}}.get(
        name, {"batch_size": 64, "buffer_size": 1000, "gamma": 0.5, "actor_lr": 5e-3}
    )
    history = make(name, Shelves, eval_every=steps, eval_episodes=20, seed=1, **settings).learn(steps).history
    assert history.eval_is_success.iloc[-1] >= 0.9 > history.eval_is_success.iloc[0]


def test_a_barred_option_has_no_probability_and_no_entropy():
    networks = make("PPO", Shelves).networks
    logits = torch.tensor([[1.0, 50, 0, -1]])
    log_prob, entropy = networks.log_prob(logits, networks.actions(np.array([[0, -np.inf, 3, 1]])))
    wanted = torch.distributions.Categorical(logits=logits[0, [0, 2, 3]])
    assert [log_prob.item(), entropy.item()] == pytest.approx([wanted.logits[1].item(), wanted.entropy().item()])


def test_a_critics_target_ignores_what_is_barred_in_the_next_state():
    agent = make("RepAC", Shelves, gamma=0.9, optimist_share=0, buffer_size=1000, tau=0.3).learn(1500)
    best_of_two_draws = np.maximum.outer(np.arange(4), np.arange(4)).mean()
    wanted = best_of_two_draws * np.mean([(1 - 0.9**left) / 0.1 for left in range(1, 6)])
    found = agent.payments.unit * agent.embed()[0] @ agent.greedy.readout().numpy()
    assert found == pytest.approx(wanted, rel=0.12)  # The best option of all would give 1.3 times as much


@pytest.mark.parametrize("heads", [(4,), (3, 2)])
def test_predict_and_the_exports_agree(heads, tmp_path):
    make("PPO", partial(Shelves, heads)).learn(40).save(tmp_path / "agent.pt", buffers=False)
    agent = rl.load(tmp_path / "agent.pt")
    env = Shelves(heads)
    obs, masks = map(np.array, zip(*((env.reset(seed=seed)[0], env.action_masks()) for seed in range(30)), strict=True))
    actions = agent.predict(obs, action_masks=masks)[0]
    assert masks[agent.spaces.to_unit(actions) == 1].all() and not np.array_equal(actions, agent.predict(obs)[0])
    assert np.array_equal(agent.predict(obs[0], action_masks=masks[0].astype(int).tolist())[0], actions[0])

    module = agent.to_module()
    agent.export(tmp_path / "agent.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "agent.onnx")
    assert np.array_equal(module(torch.tensor(obs), torch.tensor(masks)), actions)
    assert np.array_equal(session.run(None, {"obs": obs, "action_masks": masks})[0], actions)
    masks[7, : heads[0]] = False
    for act in (
        lambda: agent.predict(obs, action_masks=masks),
        lambda: module(torch.tensor(obs), torch.tensor(masks)),
        lambda: session.run(None, {"obs": obs, "action_masks": masks}),
    ):
        with pytest.raises(Exception, match="leaves no legal action"):
            act()


def test_a_mask_may_come_in_parts():
    class InParts(Shelves):
        def action_masks(self):
            return tuple(part.astype(np.int8) for part in self.open)

    runs = [make("PPO", partial(env, (3, 4))).learn(20).policy.params for env in (InParts, Shelves)]
    assert np.array_equal(*runs)


def test_ask_and_tell_take_masks():
    env = Shelves()
    agent = rl.RepES(rl.Spaces(env.observation_space, env.action_space, masked=True), **small("ES"))
    episodes = []
    for policy in agent.ask():
        obs, mask = env.reset(seed=0)[0], env.action_masks()
        action = policy(obs, action_masks=mask)
        episodes.append(rl.Episode([obs], [action], [env.step(action)[1]], True, masks=[mask]))
    agent.tell(episodes)
    assert np.array_equal(agent.bandit.representation.probe_bars[0] == 0, mask)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make("PPO", partial(Shelves, empty_at=2), eval_episodes=0).learn(20), "leaves no legal action"),
        (lambda: make("ES", partial(Shelves, empty_at=2)).learn(20), "leaves no legal action"),
        (lambda: make("ES", Shelves).predict(np.zeros(2), action_masks=[True] * 3), "has 4 entries, not 3"),
        (lambda: make("ES", Shelves).predict(np.zeros(2), action_masks=[0, 1, 2, 3]), "True or 1"),
        (lambda: make("ES").predict(np.zeros(2), action_masks=[1, 1]), "for discrete actions"),
    ],
)
def test_a_bad_mask_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
