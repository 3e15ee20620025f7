"""The papers' recipes, where they differ from our defaults."""

import itertools

import numpy as np
import pytest
import torch
from toys import Point

import reprl_nb as rl
from reprl_nb.experience.replay import Actors

GRID = "GaussianGridWorld-v1"


def test_on_the_gridworld_the_preset_is_appendix_f1():
    es, rep_es = (cls(GRID, preset="paper") for cls in (rl.ES, rl.RepES))
    for agent in (es, rep_es):
        settings = agent.settings
        assert agent.policy.layout.sizes == (64, 32, 32, 4)
        assert (2 * settings.directions, settings.noise_std, settings.step_size) == (100, 0.1, 0.1)
    settings = rep_es.settings
    assert (2 * settings.candidates, settings.gamma, settings.ridge, settings.variational) == (2048, 1, 0.1, False)
    assert [layer.entries.shape[1] for layer in rep_es.encoder.layers] == [16] * 4
    assert len(rep_es.encoder.norms) == 3
    assert rl.RepES.resolve("Hopper-v5", "paper", {}).hidden == ()


def test_with_batch_normalisation_a_policy_has_one_embedding_and_a_run_resumes_exactly():
    agent = rl.RepES(GRID, preset="paper", directions=3, candidates=4, eval_episodes=0).learn(200)
    assert agent.encoder.norms[0].biases.running_mean.any()
    policies = agent.ask().params
    np.testing.assert_allclose(agent.embed(policies)[:1], agent.embed(policies[:1]), atol=1e-5)
    agent.save("agent.pt")
    assert np.array_equal(rl.load("agent.pt").learn(100).params, agent.learn(100).params)


def test_the_value_models_join_is_one_layer_on_the_policy_and_the_start():
    model = rl.ValueModel(torch.nn.Linear(3, 5), 5, latent=4, start_dim=2, variational=False)
    params, starts = torch.randn(6, 3), torch.randn(6, 7, 2)
    both = torch.cat([model.encoder(params)[:, None].expand(-1, 7, -1), starts], -1)
    torch.testing.assert_close(model(params, starts)[0], model.head(model.join(both)))


@pytest.mark.parametrize("cls", [rl.TD3GOPE, rl.SACGOPE])
def test_b_prime_keeps_pairs_from_earlier_updates(cls):
    small = {"hidden": (8, 8), "critic_hidden": (8, 8), "warmup_steps": 20, "batch_size": 16, "eval_episodes": 0}
    agent = cls(Point, preset="paper", past_policies=2, past_every=2, store_every=1, **small).learn(60)
    assert len(agent.pairs) == 20 * 16 * 2
    agent.save("agent.pt")
    assert np.array_equal(rl.load("agent.pt", env=Point).learn(10).policy.params, agent.learn(10).policy.params)

    batch, actors = agent.sample_pairs()
    assert len(actors.params.unique(dim=0)) > 2
    kept = agent.pairs.rows[: len(agent.pairs)]
    pairs = torch.cat([agent.replay.rows[kept[:, 0], :2], agent.past.rows[kept[:, 1], : actors.params.shape[1]]], 1)
    assert all((pairs == row).all(1).any() for row in torch.cat([batch.obs, actors.params], 1))
    alone = [Actors(agent.actor.layout, row, row).target_outputs(batch.obs) for row in actors.targets[:, None]]
    torch.testing.assert_close(actors.target_outputs(batch.obs), torch.stack(alone).diagonal().T)


def test_the_progress_bar_allows_for_slower_rounds(monkeypatch, capsys):
    clock = itertools.accumulate(itertools.count(0, 60))  # Rounds of 1, 2, 3 minutes and so on
    monkeypatch.setattr("reprl_nb.agents.progress.time", type("Clock", (), {"monotonic": clock.__next__}))
    agent = rl.RepES("Pendulum-v1", encoder="kernel", directions=1, window=99, eval_episodes=0)
    agent.learn(6 * 400, progress=True, callback=lambda agent: agent.env_steps < 3 * 400)
    assert "<15:00, slowing" in capsys.readouterr().err  # 4 + 5 + 6
