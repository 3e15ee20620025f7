"""What every agent promises."""

import random
import signal
from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces
from toys import AGENTS, ES_FAMILY, OFF_POLICY, ON_POLICY, VARIANTS, Flat, Fragile, Point, Sampled, Sloppy, make

import reprl_nb as rl

every_agent = pytest.mark.parametrize("name", AGENTS)


def assert_same(agent, other):
    np.testing.assert_array_equal(agent.policy.params, other.policy.params)
    assert agent.env_steps == other.env_steps
    assert agent.history.equals(other.history)


NEWER = [
    ("RepES", {"encoder": "kernel"}),
    ("RepES", {"buffer_size": 40, "probes": "all", "hidden": (4,), "rule": "oful"}),
    ("RepES", {"preset": "authors"}),
    ("RepRL", {"encoder": "critic"}),
    ("OccupancyES", {"bonus": "return"}),
    *(("RepAC", settings) for settings in ({}, {"features": "random"}, {"optimist_share": 0, "hidden": ()})),
]


@pytest.mark.parametrize(("name", "settings"), VARIANTS + NEWER)
def test_saving_and_evaluating_on_the_way_change_nothing(name, settings):
    own = {key: value for key, value in settings.items() if callable(value)}
    agent = make(name, **settings)
    for until in (0, 10, 45, 80):
        rl.evaluate(agent.learn(until=until), 1)
        agent.predict(np.zeros(2), deterministic=False)
        agent.save("agent.pt")
        agent = rl.load("agent.pt", env=Point, **own)
    assert_same(agent.learn(until=100), make(name, **settings).learn(100))
    assert not np.array_equal(agent.policy.params, make(name, **settings).policy.params)


def test_agents_act_the_same_in_a_new_process(python):
    obs, names = np.random.default_rng(0).normal(size=(5, 3)), AGENTS
    agents = [make(name, "Pendulum-v1", max_episode_steps=10).learn(60) for name in names]
    for index, agent in enumerate(agents):
        agent.save(f"{index}.pt", buffers=bool(index % 2))
    np.save("obs.npy", obs)
    python(
        "import numpy as np, reprl_nb as rl, sys\n"
        f"np.save('out.npy', [rl.load(f'{{i}}.pt').predict(np.load('obs.npy'))[0] for i in range({len(names)})])\n"
        "assert not {'nbdev', 'fastcore', 'stable_baselines3', 'matplotlib.pyplot'} & set(sys.modules)\n"
        "rl.ES('MinAtar/Breakout-v1', directions=1, eval_episodes=1).learn(1)"
    )
    np.testing.assert_array_equal(np.load("out.npy"), [agent.predict(obs)[0] for agent in agents])


@every_agent
def test_seeds_matter_and_global_state_is_left_alone(name):
    def state():
        numpy = np.random.get_state()[1].tolist()  # noqa: NPY002
        generators = random.getstate(), numpy, torch.get_rng_state().tolist()
        return generators, torch.get_num_threads(), signal.getsignal(signal.SIGINT)

    before = state()
    first, second = (make(name, seed=seed, threads=2).learn(50).policy.params for seed in (0, 1))
    assert state() == before
    assert not np.array_equal(first, second)


@every_agent
def test_equal_returns_leave_finite_weights(name):
    assert np.isfinite(make(name, Flat).learn(60).policy.params).all()


@every_agent
def test_the_smallest_batches_leave_finite_weights(name):
    settings = {"batch_size": 1, "warmup_steps": 0} if name in [*OFF_POLICY, "RepAC"] else {"directions": 1}
    if name in ON_POLICY:
        settings = {"batch_size": 9}  # Of ten steps
    elif name == "RepRL":
        settings = {"choices": 1, "window": 1}
    assert np.isfinite(make(name, **settings).learn(30).policy.params).all()


@every_agent
@pytest.mark.parametrize(
    "observations",
    [
        spaces.Box(0, 255, (2, 3), np.uint8),
        spaces.Discrete(4, start=2),
        spaces.Dict(b=spaces.Box(-1, 1, (2,)), a=spaces.Discrete(3)),
    ],
    ids=["image", "discrete", "dict"],
)
def test_other_spaces(name, observations):
    actions = spaces.Box(2, 5, (2, 2)) if name in OFF_POLICY else spaces.Discrete(3, start=-1)
    agent = make(name, partial(Sampled, observations, actions)).learn(25)
    agent.save("agent.pt")
    obs = observations.sample()
    action, state = rl.load("agent.pt").predict(obs, state="mine")
    assert actions.contains(action) and state == "mine"
    batch = {key: np.stack([part] * 3) for key, part in obs.items()} if isinstance(obs, dict) else np.stack([obs] * 3)
    np.testing.assert_allclose(agent.predict(batch)[0], [action] * 3)


@every_agent
def test_a_nan_is_reported_with_its_place(name):
    with pytest.raises(ValueError, match="Fragile returned a NaN or infinite reward at step 4 "):
        make(name, Fragile, eval_episodes=0).learn(300)


@pytest.mark.parametrize("name", ["ES", "PPO", "TD3"])
@pytest.mark.parametrize(
    ("slip", "message"),
    [("no info", "reset must return obs and info"), ("no return", "reset must"), ("vector", "step must return one")],
)
def test_a_slip_in_an_environment_is_named(name, slip, message):
    with pytest.raises(ValueError, match=f"Sloppy.{message}"):
        make(name, partial(Sloppy, slip), eval_episodes=0).learn(30)


@every_agent
def test_an_interrupted_agent_carries_on_exactly(name):
    agent = make(name, partial(Fragile, 60, "SIGINT"), eval_env=Point)
    with pytest.raises(KeyboardInterrupt):
        agent.learn(130)
    assert 0 < agent.env_steps < 130
    agent.env = Point  # Other copies would interrupt again
    assert_same(agent.learn(until=130), make(name).learn(130))


def test_an_interrupt_waits_for_the_update():
    def rule(posterior, features, rng):
        signal.raise_signal(signal.SIGINT)
        return rl.OFUL()(posterior, features, rng)

    agent = make("OccupancyES", bonus="return", rule=rule)
    with pytest.raises(KeyboardInterrupt):
        agent.learn(100)
    np.testing.assert_array_equal(agent.params, make("OccupancyES", bonus="return", rule=rl.OFUL()).learn(1).params)


@pytest.mark.parametrize("name", ["ES", "PPO", "TD3"])
def test_an_endless_episode_is_cut_and_reported(name, monkeypatch):
    monkeypatch.setattr("reprl_nb.envs.guards.DEFAULT_CAP", 15)
    with pytest.warns(UserWarning, match="truncated at 15 steps"):
        agent = make(name, partial(Point, length=-1), eval_episodes=0).learn(60)
    assert agent.env_steps == 60


@every_agent
def test_mistakes_are_refused_early(name):
    with pytest.raises(ValueError, match="Did you mean 'seed'"):
        make(name, sede=1)
    with pytest.raises(ValueError, match=r"Unknown environment 'Hoper-v5'.*Hopper"):
        make(name, "Hoper-v5")
    with pytest.raises(TypeError, match="fresh environment"):
        make(name, Point())
    with pytest.raises(ValueError, match="steps must be a whole number"):
        make(name).learn(-1)
    with pytest.raises(ValueError, match="shape"):
        make(name).predict(np.zeros(3))


GOPE_TABLE = {"mask_ratio": 0.6, "embedding_dim": 64, "past_every": 10, "policy_buffer": 2000, "eval_episodes": 10}


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("RepES", {"encoder_hidden": (2048,) * 4, "latent": 2048, "bandit_weight": 0.8, "target": "inner"}),
        ("RepPG", {"regulariser": 1, "gamma": 0.995, "ridge": 0.1, "envs": 5, "chunk_steps": 512, "hidden": (64, 64)}),
        ("TD3GOPE", GOPE_TABLE | {"actor_lr": 1e-3, "batch_size": 100, "tau": 0.005, "target_noise": 0.2}),
        ("SACGOPE", GOPE_TABLE | {"critic_lr": 3e-4, "batch_size": 128, "tau": 0.002, "buffer_size": 200_000}),
    ],
)
def test_the_paper_preset_has_the_printed_values(name, printed):
    assert dict(getattr(rl, name).resolve("Hopper-v5", "paper", {})).items() >= printed.items()


def test_a_prediction_uses_the_mean_of_the_latent():
    agent = make("RepES", encoder="probe", sample_latent=True).learn(30)
    np.testing.assert_array_equal(agent.bandit.predict(agent.ask()), agent.bandit.predict(agent.ask()))


def test_sampled_actions_go_on_after_a_load():
    agent, obs = make("SAC"), np.zeros(2)
    agent.predict(obs, deterministic=False)
    agent.save("agent.pt")
    np.testing.assert_array_equal(*(one.predict(obs, deterministic=False)[0] for one in (agent, rl.load("agent.pt"))))


def test_a_callback_can_stop_a_run():
    assert make("TD3").learn(100, callback=lambda agent: agent.env_steps < 7).env_steps == 7


def test_a_row_of_history_uses_no_later_steps():
    agent = make("ES", eval_every=20).learn(28)  # One round of 28 steps
    assert agent.history.env_steps.tolist() == [0, 20]
    assert agent.history.eval_return.nunique() == 1


@pytest.mark.parametrize("name", ES_FAMILY)
def test_ask_and_tell_equal_learn(name):
    env = Point()
    agent = make(name, rl.Spaces(env.observation_space, env.action_space))
    for _ in range(3):
        population, episodes = agent.ask(), []
        for policy, seed in zip(population, population.seeds, strict=True):
            obs, steps = env.reset(seed=seed)[0], []
            for _ in range(env.length):
                next_obs, reward, *_ = env.step(action := policy(obs))
                steps.append((obs, action, reward))
                obs = next_obs
            episodes.append(rl.Episode(*zip(*steps, strict=True)))
        np.testing.assert_array_equal(episodes[0].obs[0], episodes[2].obs[0])  # The two sides of a pair
        assert not np.array_equal(episodes[0].obs[0], episodes[1].obs[0])
        agent.tell(episodes)
    np.testing.assert_array_equal(agent.params, make(name).learn(84).params)
    with pytest.raises(ValueError, match=r"ask\(\) before"):
        agent.tell(episodes)


def test_easy_slips_are_named_before_training():
    with pytest.raises(ValueError, match=r"instance, such as OFUL\(\)"):
        rl.RepES(Point, rule=rl.OFUL)
    with pytest.raises(ValueError, match="encoder_hidden, which is empty"):
        rl.RepES(Point, encoder_hidden=())
    agent = make("ES")
    with pytest.raises(TypeError, match="a function of the agent"):
        agent.learn(10, callback=object())
    assert agent.env_steps == 0
    with pytest.warns(UserWarning, match="one row until"):
        rl.plot_history(agent.learn(0))
