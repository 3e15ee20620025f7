"""Long checks that the agents learn: `make verify`."""

import pytest

import reprl_nb as rl

pytestmark = pytest.mark.verify


@pytest.mark.parametrize("name", ["TD3", "SAC", "TD3GOPE", "SACGOPE"])
def test_pendulum_is_solved_within_20k_steps(name):
    def unsolved(agent):
        return agent.env_steps % 1000 or rl.evaluate(agent, 20).mean() < -200

    agent = getattr(rl, name)("Pendulum-v1", eval_episodes=0).learn(20_000, callback=unsolved)
    score = rl.evaluate(agent, 50, seed=1).mean()
    print(f"{name}: {score:.0f} after {agent.env_steps:,} steps")
    assert score >= -250


@pytest.mark.parametrize(
    ("name", "task", "steps", "target"),
    [
        ("ES", "Hopper-v5", 1_500_000, 2000),
        ("RepES", "Hopper-v5", 1_500_000, 2700),
        ("RepAC", "MountainCar-v0", 60_000, -130),
        ("OccupancyES", "SparseHopper-v0", 500_000, 60),
        ("OccupancyES", "SparseHalfCheetah-v0", 2_000_000, 100),
    ],
)
def test_the_median_of_five_seeds_reaches_its_target(name, task, steps, target):
    curves = rl.run_study(rl.Study(agents=[name], envs=[task], seeds=5, steps=steps), "study", progress=False)
    assert rl.summarise(curves)["median"].item() >= target


@pytest.mark.parametrize(
    ("name", "task", "steps", "target"),
    [
        ("PPO", "CartPole-v1", 140_000, 475),
        ("RepPG", "CartPole-v1", 140_000, 475),
        ("PPO", "MinAtar/Breakout-v1", 5_000_000, 10),
        ("PPO", "MinAtar/Freeway-v1", 5_000_000, 45),
        ("PPO", "MinAtar/SpaceInvaders-v1", 5_000_000, 40),
    ],
)
def test_the_median_of_three_seeds_reaches_its_target(name, task, steps, target):
    curves = rl.run_study(rl.Study(agents=[name], envs=[task], seeds=3, steps=steps), "study", progress=False)
    assert rl.summarise(curves)["median"].item() >= target
