"""With a critic's features, anything that acts can be embedded and valued."""

from functools import partial

import numpy as np
import pytest
import stable_baselines3 as sb3
from gymnasium import spaces
from scipy.stats import spearmanr
from toys import Point, Sampled, Shelves, make

import reprl_nb as rl

NESTED = partial(Sampled, spaces.Dict(b=spaces.Discrete(3), a=spaces.Box(-1, 1, (2,))), spaces.MultiDiscrete([2, 3]))


@pytest.mark.parametrize("env", [Point, Shelves, NESTED], ids=["continuous", "masked", "nested"])
@pytest.mark.parametrize("name", ["RepES", "RepAC"])
def test_a_policy_is_known_by_what_it_does(name, env):
    agent = make(name, env).learn(100)
    other = make("PPO", env, lr=0.05).learn(30)

    def rule(obs, action_masks=None):
        return other.predict(obs, action_masks=action_masks)[0]

    features = agent.embed([other, rule, other.to_module(), agent])
    np.testing.assert_allclose(features[:3], features[[0, 0, 0]], atol=1e-4)
    assert np.abs(features[3] - features[0]).max() > 1e-3
    assert agent.value(rule) == pytest.approx(agent.value(other), rel=1e-3) and agent.uncertainty(rule) > 0
    assert np.array_equal(agent.learn(until=150).policy.params, make(name, env).learn(150).policy.params)


def test_stable_baselines_model():
    model = sb3.SAC("MlpPolicy", Point(), buffer_size=10, seed=0)
    agent = make("RepES").learn(50)
    features = agent.embed([model, lambda obs: model.predict(obs, deterministic=True)[0]])
    np.testing.assert_allclose(*features, atol=1e-6)


def steering(gain):
    return lambda obs: np.clip(-gain @ obs, -1, 1).astype(np.float32)


def test_fitted_values_are_in_units_of_return_and_doubt_grows_with_distance():
    rng = np.random.default_rng(0)
    near, far = ([steering(0.5 * np.eye(2) + size * rng.normal(size=(2, 2))) for _ in range(40)] for size in (0.2, 2))
    fitted = rl.fit_representation(Point, near[:30], episodes=30)
    held_out = near[30:] + far[:10]
    real = np.array([rl.evaluate(policy, 100, env=Point).mean() for policy in held_out])
    errors = np.abs(fitted.value(held_out) - real)
    assert 0.6 < np.polyfit(fitted.value(near[30:]), real[:10], 1)[0] < 1.5
    assert spearmanr(fitted.uncertainty(held_out), errors).statistic > 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make("RepES").learn(50).embed(lambda obs: np.zeros(3)), "not an action in"),
        (lambda: make("RepES", Shelves).learn(50).embed(lambda obs: 0), "not an action in"),
        (lambda: make("RepES").learn(50).embed(make("ES", Shelves)), "was made for"),
        (lambda: make("RepES", encoder="kernel").learn(50).embed(steering(np.eye(2))), "fit_representation"),
        (lambda: make("TD3GOPE").learn(30).uncertainty(), "no posterior"),
        (lambda: rl.fit_representation(Point, [steering(np.eye(2))]), "three or more"),
        (lambda: rl.fit_representation(Point, np.eye(3)), "Expected agents"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
