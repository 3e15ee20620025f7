"""Each off-policy update against a reference written from the equations, with nn.Module, autograd and torch.optim."""

import copy

import pytest
import torch
from torch import nn
from torch.distributions import Normal
from torch.nn.utils import parameters_to_vector as vector
from toys import Point, make, small

import reprl_nb as rl


class Reference:
    """Starts from an untrained agent's weights, and shares no update code with it."""

    def __init__(self, agent):
        self.settings, self.sac, self.layout = agent.settings, isinstance(agent, rl.SAC), agent.actor.layout
        self.variant = getattr(self.settings, "variant", "v1")
        self.actor = self.layout.to_module(agent.actor.params)
        self.critics = nn.ModuleList(map(agent.critics.layout.to_module, agent.critics.params))
        self.encoders = nn.ModuleList()
        if embedding := copy.deepcopy(getattr(getattr(agent, "embedding", None), "module", None)):
            self.encoders = embedding.encoders
            for critic, columns in zip(self.critics, embedding.weights, strict=True):  # The paper's wider first layer
                critic[0].weight = nn.Parameter(torch.cat([critic[0].weight, columns.T], 1))
        self.log_alpha = torch.zeros((), requires_grad=True)
        self.slow_actor, self.slow_critics, self.slow_encoders = map(
            copy.deepcopy, (self.actor, self.critics, self.encoders)
        )
        self.actor_adam = torch.optim.Adam([*self.actor.parameters(), self.log_alpha], self.settings.actor_lr)
        trained = [*self.critics.parameters(), *self.encoders.parameters()]
        self.critic_adam = torch.optim.Adam(trained, self.settings.critic_lr)

    def q(self, obs, action, actor, slow_actor, slow=False):
        critics, encoders = (self.slow_critics, self.slow_encoders) if slow else (self.critics, self.encoders)
        shown = slow_actor if self.variant == "v3" or (self.variant == "v2" and slow) else actor
        values = []
        for index, critic in enumerate(critics):
            inputs = [obs, action]
            if encoders:
                embedding = encoders[index if self.variant == "v4" else 0](vector(shown.parameters()).detach()[None])
                inputs.append(embedding.expand(len(obs), -1))
            values.append(critic(torch.cat(inputs, 1)))
        return torch.stack(values)

    def sample(self, actor, obs, noise):
        mean, log_std = actor(obs).chunk(2, 1)
        normal = Normal(mean, log_std.clamp(-20, 2).exp())
        u = mean + normal.scale * noise
        return u.tanh(), (normal.log_prob(u) + 2 * u.cosh().log()).sum(1, keepdim=True)

    @torch.no_grad()
    def target(self, batch, actor, slow_actor):
        if self.sac:
            action, log_prob = self.sample(actor, batch.next_obs, batch.next_noise)
        else:
            action = (slow_actor(batch.next_obs).tanh() + (0.2 * batch.next_noise).clamp(-0.5, 0.5)).clamp(-1, 1)
        value = torch.minimum(*self.q(batch.next_obs, action, actor, slow_actor, slow=True))
        value = value - self.log_alpha.exp() * log_prob if self.sac else value
        return batch.reward + self.settings.gamma * (1 - batch.terminated) * value

    def fit(self, batch, policies, rows):
        self.critic_adam.zero_grad()
        for index, (actor, slow_actor) in enumerate(policies):
            error = self.q(batch.obs, batch.action, actor, slow_actor) - self.target(batch, actor, slow_actor)
            (error[:, rows == index].square().sum() / 2 / len(rows)).backward()
        self.critic_adam.step()

    @torch.no_grad()
    def follow(self, *pairs):
        for slow, fast in [(self.slow_critics, self.critics), (self.slow_encoders, self.encoders), *pairs]:
            for old, new in zip(slow.parameters(), fast.parameters(), strict=True):
                old.copy_(self.settings.tau * new + (1 - self.settings.tau) * old)

    def evaluate(self, batch, actors):
        pairs = zip(actors.params, actors.targets, strict=True)
        self.fit(batch, [tuple(map(self.layout.to_module, pair)) for pair in pairs], actors.rows)
        self.follow()

    def learn(self, batch, move_actor):
        """Returns the term of Eq. 8."""
        current, old = (self.actor, self.slow_actor), copy.deepcopy((self.actor, self.slow_actor))
        self.fit(batch, [current], torch.zeros(len(batch.obs)))
        if not move_actor:
            return 0.0
        if self.sac:
            action, log_prob = self.sample(self.actor, batch.obs, batch.noise)
            loss = self.log_alpha.exp().detach() * log_prob - torch.minimum(*self.q(batch.obs, action, *current))
            loss = loss - self.log_alpha * (log_prob.detach() - action.shape[1])
        else:
            loss = -self.q(batch.obs, self.actor(batch.obs).tanh(), *current)[0]
        self.actor_adam.zero_grad()
        loss.mean().backward()
        self.actor_adam.step()
        self.follow((self.slow_actor, self.actor))
        next_action = self.actor(batch.next_obs)[:, : batch.action.shape[1]].tanh()
        next_value = torch.minimum(*self.q(batch.next_obs, next_action, *current, slow=True))
        y = batch.reward + self.settings.gamma * (1 - batch.terminated) * next_value
        before, after = ((self.q(batch.obs, batch.action, *who) - y).square().sum(0).mean() for who in (old, current))
        return (before - after).item()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("TD3", {}),
        ("SAC", {}),
        *(("TD3GOPE", {"variant": variant}) for variant in ("v1", "v2", "v3", "v4")),
        *(("SACGOPE", {"variant": variant}) for variant in ("v1", "v4")),
        ("TD3GOPE", {"encoder": "none"}),
        ("SACGOPE", {"encoder": "params"}),
    ],
)
def test_updates_match_autograd(name, settings):
    gope = "GOPE" in name
    settings = settings | ({"log_generalisation": True} if gope else {})
    settings |= {"store_every": 1, "past_every": 1, "mask_every": 1000, "mask_ratio": 0.0} if gope else {}
    agent = make(name, actor_lr=0.02, critic_lr=0.01, tau=0.3, **settings).learn(20)
    agent.replay.rows[:20:3, -1] = 1  # Some terminations
    reference, delta, draws = Reference(agent), 0.0, []
    for hook in ("sample_batch", "sample_actors")[: 1 + gope]:  # The reference gets what the agent draws
        sample = getattr(agent, hook)
        setattr(agent, hook, lambda sample=sample: draws.append(sample()) or draws[-1])
    for _ in range(6):
        agent.updates += 1
        agent.train_step()
        batch = draws[-1]
        if gope:
            reference.evaluate(*draws[-3:-1])
        delta += reference.learn(batch, reference.sac or agent.updates % 2 == 0)

    def close(ours, theirs):
        torch.testing.assert_close(ours, theirs.detach(), atol=2e-4, rtol=0)

    close(agent.actor.params[0], vector(reference.actor.parameters()))
    if reference.sac:
        close(agent.log_temperature, reference.log_alpha)
    else:
        close(agent.actor.target[0], vector(reference.slow_actor.parameters()))
    shifts = (agent.embedding.shift(agent.current), agent.embedding.target_shift(agent.current)) if gope else [None] * 2
    for slow, values in enumerate((agent.critics, agent.critics.target_values)):
        theirs = reference.q(batch.obs, batch.action, reference.actor, reference.slow_actor, slow)
        close(values(batch.obs, batch.action, shift=shifts[slow]), theirs)
    if gope:
        assert agent.delta.item() == pytest.approx(delta, rel=0.01, abs=2e-5)


def test_gope_keeps_the_papers_schedule(monkeypatch):
    agent, extra = rl.TD3GOPE(Point, **small("TD3", warmup_steps=5)), []
    sample = agent.sample_actors
    monkeypatch.setattr(agent, "sample_actors", lambda: extra.append(agent.updates) or sample())
    encoder = agent.embedding.module.encoders[0]
    agent.learn(55)
    assert encoder.share[0].count_nonzero() == 8
    agent.learn(1)
    assert encoder.share[0].count_nonzero() == 4  # After 50 updates, 60% of 8 units are masked, rounded down
    assert torch.equal(encoder.share, agent.embedding.target.encoders[0].share)
    assert extra == [1, 11, 21, 31, 41, 51] and len(agent.past) == 6


def test_past_policies_are_the_agents_own_with_their_targets():
    agent, lived = make("TD3GOPE"), set()

    def note(agent):
        lived.add((agent.actor.params.numpy().tobytes(), agent.actor.target.numpy().tobytes()))

    actors = agent.learn(60, callback=note).sample_actors()
    pairs = zip(actors.params, actors.targets, strict=True)
    drawn = {(params.numpy().tobytes(), target.numpy().tobytes()) for params, target in pairs}
    assert len(drawn) > 1 and drawn < lived and all(params != target for params, target in drawn)
