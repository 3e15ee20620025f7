"""Users' environments, the process around an agent, and calls that only seem to work."""

import enum
import warnings
from contextlib import contextmanager
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from toys import AGENTS, ES_FAMILY, OFF_POLICY, Point, Unrepeatable, Valve, make, small

import reprl_nb as rl
from reprl_nb.experience.batched import BatchRunner
from reprl_nb.experience.rollouts import GymRunner

FAMILIES = ["ES", "PPO", "TD3"]


def generated(seed):
    """A task whose best action is a constant plus a linear term, in random units."""
    rng = np.random.default_rng(seed)
    low, width = rng.choice([-1, 5, -300]), rng.choice([0.01, 2, 500])
    units = {
        "reward": 10.0 ** rng.choice([-6, 6]),
        "scale": 10.0 ** rng.choice([-9, 0, 5]),
        "origin": rng.choice([0, 100]),
    }
    return partial(Valve, low, low + width, rng.choice([-0.5, 0.5]), rng.choice([0, 0.3]), **units)


BUDGETS = dict.fromkeys(ES_FAMILY, 20_000) | {
    "RepES": 8000,
    "RepRL": 3000,
    "RepAC": 8000,
    "PPO": 14_000,
    "RepPG": 14_000,
}
BUDGETS |= dict.fromkeys(OFF_POLICY, 1600) | {"RepAC": 8000}


def assert_learns(name, env):
    agent = getattr(rl, name)(env, eval_episodes=0)
    before = rl.evaluate(agent, 30).mean()
    assert rl.evaluate(agent.learn(BUDGETS[name]), 30).mean() > 0.5 * before


@pytest.mark.parametrize(("seed", "name"), list(enumerate(AGENTS)))
def test_the_defaults_learn_in_any_units(seed, name):
    assert_learns(name, generated(seed))


@pytest.mark.verify
@pytest.mark.parametrize("seed", range(10, 16))
@pytest.mark.parametrize("name", AGENTS)
def test_the_defaults_learn_in_more_units(name, seed):
    assert_learns(name, generated(seed))


@pytest.mark.parametrize(("low", "high", "best"), [(5, np.inf, 5.5), (-3e38, 3e38, 0.5), (-np.inf, -7, -7.5)])
def test_each_bound_counts_by_itself(low, high, best):
    agent = rl.ES(partial(Valve, low, high, best=best, scale=0), eval_episodes=0).learn(15_000)
    agent.save("agent.pt")
    assert rl.load("agent.pt").predict(np.zeros(2))[0] == pytest.approx(best, abs=0.1)


def test_a_released_file_keeps_its_reading_of_one_bound():
    rl.ES(partial(Valve, 0, np.inf, best=1)).save("agent.pt")
    stored = torch.load("agent.pt")
    del stored["content"]["each_bound"]
    torch.save(stored, "old.pt")
    rl.load("old.pt").save("again.pt")
    assert [rl.load(name).predict(np.zeros(2))[0] for name in ("agent.pt", "old.pt", "again.pt")] == [1, 0, 0]


def test_an_observation_that_starts_as_jitter_does_not_wreck_the_critic():
    class Waking(Point):
        def reset(self, **kwargs):
            return super().reset(**kwargs)[0] * [1, 1e-9], {}

        def step(self, action):
            self.taken = getattr(self, "taken", 0) + 1
            obs, *rest = super().step(action)
            return obs * [1, 1e-9 if self.taken < 60 else 1], *rest

    assert make("TD3", Waking, eval_episodes=0).learn(100).history.critic_loss.max() < 1000


@pytest.mark.parametrize("name", FAMILIES)
def test_an_environment_that_ignores_its_seed_is_named(name):
    with pytest.warns(UserWarning, match="Unrepeatable plays differently twice from one seed"):
        make(name, Unrepeatable).learn(1)


def test_what_changes_nothing_keeps_a_tasks_settings():
    assert (
        rl.ES(lambda: gym.wrappers.RecordEpisodeStatistics(gym.make("Hopper-v5"))).settings
        == rl.ES("Hopper-v5").settings
    )
    assert rl.TD3("Ant-v5", env_kwargs={"include_cfrc_ext_in_observation": False}).settings.warmup_steps == 10_000
    assert rl.ES(lambda: gym.wrappers.TransformReward(gym.make("Hopper-v5"), lambda reward: 2 * reward)).task is None


@pytest.mark.parametrize("name", FAMILIES)
def test_a_longer_time_limit_holds_in_training_and_evaluation(name):
    agent = make(name, lambda: gym.wrappers.TimeLimit(Valve(length=None, slope=0, best=9), 4), max_episode_steps=10)
    returns = agent.learn(100).history[["eval_return", "train_return"]].dropna()
    assert len(returns) and ((returns > -100.1) & (returns < -79.9)).all(axis=None)  # Each step costs 8 to 10


@pytest.mark.filterwarnings("error")
def test_other_time_limits():
    assert rl.evaluate(rl.ES("MountainCar-v0", max_episode_steps=500), 1)[0] == -500
    assert (
        rl.evaluate(rl.ES(lambda: gym.wrappers.TimeLimit(Valve(length=None, slope=0, best=1), 10_050)), 1)[0] == -10_050
    )
    assert rl.ES("Swimmer-v5", directions=1, max_episode_steps=1100, eval_episodes=0).learn(1).env_steps == 2200


@pytest.mark.parametrize("name", AGENTS)
def test_a_simulator_that_allows_one_connection(name):
    class Exclusive(Point):
        taken = False

        def __init__(self):
            assert not Exclusive.taken, "The port is in use."
            super().__init__()
            Exclusive.taken = True

        def close(self):
            Exclusive.taken = False

    settings = small(name, eval_episodes=0) | ({"envs": 1} if name in ("PPO", "RepPG") else {})
    agent = rl.train(name, Exclusive, 30, "run", **settings)
    rl.evaluate(agent.learn(30), 1)
    rl.evaluate(agent.learn(30), 1, env=Exclusive)
    assert np.array_equal(
        agent.learn(until=150).policy.params, getattr(rl, name)(Point, **settings).learn(150).policy.params
    )


def test_old_gym_is_named():
    class Old(Point):
        def reset(self):
            return np.zeros(2)

    with pytest.raises(ValueError, match="old Gym's API"):
        make("ES", Old).learn(1)


def test_physics_that_blows_up_ends_the_episode_on_both_paths():
    fast, general = BatchRunner("HalfCheetah-v5", 50), GymRunner(lambda: gym.make("HalfCheetah-v5"), 50)
    policy = rl.ES("HalfCheetah-v5", noise_std=1.0).ask().select([0, 1])
    played = []
    for runner in (fast, general):
        runner.env.unwrapped.model.opt.timestep = 0.5
        with pytest.warns(UserWarning, match="HalfCheetah-v5 was unstable"):
            played.append(runner.run(policy, [0, 1]))
    for one, other in zip(*played, strict=True):
        assert len(one) == len(other) < 50 and one.rewards[-1] == other.rewards[-1] == 0


@pytest.mark.parametrize("name", FAMILIES)
def test_huge_rewards_are_named(name):
    with pytest.warns(UserWarning, match="Valve returned a reward beyond 1e15"):
        make(name, partial(Valve, reward=1e30), eval_episodes=0).learn(30)


def test_the_gridworlds_fast_path_takes_its_arguments():
    kwargs = {"noise_std": 0.0, "step_cost": 100.0}
    fast, general = (
        rl.evaluate(rl.ES(env, hidden=(), env_kwargs=kwargs), 2)
        for env in ("GaussianGridWorld-v0", rl.GaussianGridWorld)
    )
    assert np.array_equal(fast, general) and fast[0] < -1000


def test_making_a_cheetah_is_quiet(capfd, tmp_path):
    rl.ES("HalfCheetah-v5", directions=1, max_episode_steps=3).learn(1)
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())


def test_an_enums_member_is_an_id():
    rl.ES(enum.StrEnum("Tasks", {"POLE": "CartPole-v1"}).POLE).save("agent.pt")
    assert rl.load("agent.pt").env == "CartPole-v1"


@contextmanager
def every_switch():
    torch.set_default_dtype(torch.float64)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.inference_mode(), torch.autocast("cpu"), torch.device("meta"), np.errstate(all="raise"):
            yield
            assert torch.get_default_dtype() == torch.float64 and torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("name", AGENTS)
def test_no_global_switch_changes_a_run(name):
    with every_switch():
        make(name).learn(50).save("agent.pt")
        agent = rl.load("agent.pt", env=Point).learn(until=100)
        action = agent.predict(np.ones(2), deterministic=False)[0]
    usual = make(name).learn(100)
    assert agent.history.equals(usual.history) and np.array_equal(
        action, usual.predict(np.ones(2), deterministic=False)[0]
    )


def test_training_past_the_end_of_annealing():
    agent = make("PPO", anneal_steps=20)
    with warnings.catch_warnings(action="error"):
        agent.learn(20)
    with pytest.warns(UserWarning, match="anneal_steps=20"):
        agent.learn(20)


def test_a_setting_with_no_effect_warns_but_not_on_loading():
    with pytest.warns(UserWarning, match="mask_ratio has no effect here: it needs encoder='lpe-dm'"):
        rl.TD3GOPE("Pendulum-v1", encoder="lpe", mask_ratio=0.1).save("agent.pt")
    with warnings.catch_warnings(action="error"):
        rl.load("agent.pt")
        rl.TD3GOPE("Pendulum-v1", encoder="lpe", mask_ratio=0.6)


def test_some_of_a_population_keep_their_own_seeds():
    population = make("ES", paired=False).ask()
    assert population.select([3, 1]).seeds == [population.seeds[3], population.seeds[1]]


def test_your_class_with_the_name_of_ours(python):
    python("""
import reprl_nb as rl
rl.ES("CartPole-v1").save("ours.pt")
class ES(rl.ES): ...
ES("CartPole-v1").save("yours.pt")
assert type(rl.load("ours.pt")) is rl.ES and type(rl.load("yours.pt")) is ES
""")
    with pytest.raises(rl.CheckpointError, match="ES of your own"):
        rl.load("yours.pt")


def test_a_size_that_cannot_fit_is_refused_at_once(python):
    said = python("""
import resource; resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
import reprl_nb as rl
from gymnasium.spaces import Box, Discrete
camera = rl.Spaces(Box(0, 255, (210, 160, 3), "uint8"), Box(-1, 1, (2,)))
for call in [
    lambda: rl.TD3("Pendulum-v1", buffer_size=1e11),
    lambda: rl.SAC(camera),
    lambda: rl.RepES(camera),
    lambda: rl.ES("Hopper-v5", directions=1e9),
    lambda: rl.PPO("CartPole-v1", chunk_steps=1e9),
    lambda: rl.PPO("CartPole-v1", hidden=(10**6, 10**6)),
    lambda: rl.TD3GOPE("Pendulum-v1", policy_buffer=1e9),
    lambda: rl.RepRL("CartPole-v1", candidates=1e10),
    lambda: rl.ES("CartPole-v1", eval_episodes=1e9),
    lambda: rl.evaluate(rl.ES("CartPole-v1"), 1e9),
    lambda: rl.Spaces(Discrete(10**9), Discrete(2)),
    lambda: rl.Study(agents=["ES"], envs=["CartPole-v1"], seeds=1e9, steps=10),
]:
    try: call()
    except ValueError as error: print(error)
""").splitlines()
    names = "buffer_size buffer_size buffer_size directions chunk_steps hidden policy_buffer candidates eval_episodes"
    for name, line in zip([*names.split(), "episodes", "Discrete", "seeds"], said, strict=True):
        assert name in line
    assert "3,600,000,000,000 bytes" in said[0]
