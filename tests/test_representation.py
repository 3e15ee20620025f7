"""The encoders' contract in every agent, the bandit by itself, and the settings' groups."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from torch import nn
from toys import AGENTS, Point, make

import reprl_nb as rl
from reprl_nb.agents.search.rep_es import bandit_gradient
from reprl_nb.core.settings import MAIN, grouped
from reprl_nb.core.threads import limit_threads
from reprl_nb.nets import mlp


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *(("RepES", kind) for kind in (rl.KernelEncoder, rl.ProbeEncoder, rl.MLPEncoder, rl.LPE)),
        ("RepRL", rl.KernelEncoder),
        ("RepPG", rl.DWS),
        ("TD3GOPE", rl.LPE),
        ("SACGOPE", rl.LPE),
    ],
)
def test_a_wrapped_encoder_gives_the_same_run(name, kind):
    def wrapped(layout):
        return nn.Sequential(nn.Identity(), nn.Sequential(kind(layout)))

    plain, other = (make(name, encoder=encoder, hidden=(5, 5)).learn(90) for encoder in (kind, wrapped))
    np.testing.assert_array_equal(plain.policy.params, other.policy.params)


@pytest.mark.parametrize("encoder", ["mlp", "dws", "lpe-dm", "lpe", "params", "rpr"])
@pytest.mark.parametrize("name", ["RepES", "TD3GOPE"])
def test_one_table_serves_both_papers(name, encoder):
    agent = make(name, encoder=encoder, hidden=(4, 4))
    before = agent.policy.params
    assert np.isfinite(agent.learn(30).policy.params).all() and (agent.policy.params != before).any()


@pytest.mark.parametrize("encoder", ["kernel", "probe"])
def test_gope_refuses_an_encoder_that_needs_a_context(encoder):
    with pytest.raises(ValueError, match="needs a context"):
        make("TD3GOPE", encoder=encoder)


def distance_left(**settings):
    """RepES with no ES step at all, on a noisy bowl. The distance to its bottom starts at 0.73."""
    rng, bottom = np.random.default_rng(0), np.full(6, 0.3)
    alone = {"bandit_weight": 1, "full_skill": 0, "match_length": False, "candidates": 64, "encoder_hidden": (64,)}
    alone["bias"] = False
    agent = rl.RepES(rl.Spaces(Box(-9, 9, (3,)), Box(-9, 9, (2,))), **alone | {"encoder": "kernel"} | settings)
    for _ in range(20):
        params = agent.ask().params
        agent.tell(-np.linalg.norm(params - bottom, axis=1) + 0.02 * rng.normal(size=len(params)))
    assert (agent.rounds.bandit_share == 1).all()
    return np.linalg.norm(agent.params - bottom)


@pytest.mark.parametrize("slope", ["exact", "sampled"])
@pytest.mark.parametrize("encoder", ["kernel", "probe"])
def test_rep_es_learns_by_the_bandit_alone(encoder, slope):
    assert distance_left(encoder=encoder, slope=slope) < 0.3


def test_and_not_if_the_bandit_is_blind_or_contrary():
    assert distance_left(rule=lambda posterior, features, rng: rng.random(len(features))) > 0.6
    assert distance_left(rule=lambda posterior, features, rng: -features @ posterior.mean) > 1


def test_with_a_sampled_latent_the_exact_slope_is_the_mean_of_many_decision_sets():
    settings = {"candidates": 512, "encoder_lr": 0.003, "noise_std": 0.1, "eval_episodes": 0}
    agent = make("RepES", preset="authors", **settings).learn(1500)
    exact = np.mean([agent.bandit.slope(agent.policy) for _ in range(64)], 0)
    sets = [agent.bandit.score_candidates(agent.policy) for _ in range(64)]
    sampled = np.mean([bandit_gradient((params - agent.params) / 0.1, scores) for params, scores in sets], 0)
    assert 0.1 < np.linalg.norm(sampled) < 1, "without the latent's noise, the length would be 2"
    assert np.linalg.norm(exact - sampled) < 0.25 * np.linalg.norm(sampled)


def test_the_authors_encoder_reads_each_round_with_its_own_normaliser():
    bandit = make("RepES", preset="authors", sample_latent=False, eval_episodes=0).learn(300).bandit
    rounds = bandit.memory.rounds
    assert not torch.equal(rounds[0]["scale"], rounds[-1]["scale"])
    rounds *= 1 + 1024 // sum(len(played["params"]) for played in rounds)
    features, returns = map(np.concatenate, zip(*bandit.representation.fit(None), strict=True))
    expected = torch.cat([bandit.representation.features(played["params"], played["scale"]) for played in rounds])
    np.testing.assert_allclose(features, expected.detach(), rtol=1e-4, atol=1e-5)
    np.testing.assert_array_equal(returns, torch.cat([played["targets"][:, 0] for played in rounds]))


def test_the_authors_encoder_never_copies_its_whole_history():
    agent = make("RepES", preset="authors", hidden=(32, 32), eval_episodes=0).learn(1)
    rounds = agent.bandit.memory.rounds
    rounds *= 8192 // len(rounds[0]["params"])
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
        agent.bandit.fit(agent.policy)
    largest = max(event.self_cpu_memory_usage for event in profile.events())
    assert 0 < largest < sum(played["params"].nbytes for played in rounds) / 4


def changed(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1 if isinstance(value, int) else value / 2
    others = {"round": "all", "episode": "discounted", "oful": "thompson"}
    return others.get(value) or {None: 1, "tanh": "relu", "v1": "v2", "past": "current"}.get(value, (3,))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("RepES", {}),
        ("RepES", {"encoder": "kernel"}),
        ("OccupancyES", {"bonus": "share"}),
        ("RepRL", {"variational": False}),
        ("RepPG", {}),
        ("TD3GOPE", {"encoder": "none", "policy_buffer": 0}),
        ("SACGOPE", {"encoder": "lpe", "extra_update": "current"}),
    ],
)
def test_settings_that_are_said_to_have_no_effect_have_none(name, settings):
    agent = make(name, **settings)
    idle = {key: changed(getattr(agent.settings, key)) for key in agent.settings.without_effect()}
    assert idle
    np.testing.assert_array_equal(make(name, **settings | idle).learn(90).policy.params, agent.learn(90).policy.params)


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_prints_a_few_main_settings_first_and_can_be_made_from_that(name):
    agent = getattr(rl, name)("Pendulum-v1", seed=3)
    group, names = next(iter(grouped(agent.settings).items()))
    assert group == MAIN and 3 <= len(names) <= 8
    assert eval(repr(agent), vars(rl)).settings == agent.settings


def test_the_fast_product_never_swallows_a_gradient(monkeypatch):
    monkeypatch.setattr(mlp, "_ZEN_5", True)
    a, b = torch.randn(2, 2, 100, 100)
    out = torch.zeros(2, 100, 100)
    with limit_threads(1):
        for found in mlp.product(a.mT, b), mlp.product(a.mT, b, out), out:
            torch.testing.assert_close(found, a.mT @ b, atol=1e-4, rtol=0)
    agent = rl.TD3(Point, hidden=(128, 128), critic_hidden=(128, 128), batch_size=128, warmup_steps=5, eval_episodes=0)
    batch = agent.learn(5).sample_batch()
    agent.actor.minimise(lambda params: agent.critics(batch.obs, agent.actor(batch.obs, params)).mean())
    assert all(weights.any() for weights, _ in agent.actor.grads) and torch.isfinite(agent.actor.grad).all()
