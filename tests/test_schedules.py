"""A run's score is its own, whoever else is in the table and however often each was evaluated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import stable_baselines3 as sb3
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env

import reprl_nb as rl

NAMES = ["agent", "env", "seed", "env_steps", "eval_return"]


def runs(agent, steps, curve=lambda step: step / 10, env="Task"):
    return pd.DataFrame([(agent, env, seed, t, curve(t) + seed) for seed in range(3) for t in steps], columns=NAMES)


@pytest.mark.filterwarnings("ignore:.*its own budget")
def test_another_agent_changes_no_score():
    ours = runs("ours", range(0, 1001, 100), lambda step: 90 * (step == 300) + step / 100)
    both = pd.concat([ours, runs("theirs", range(70, 500, 70))])
    tables = [rl.summarise, rl.final_returns, lambda curves: rl.mean_curves(curves).set_index(["env", "agent"])]
    for table in tables:
        pd.testing.assert_frame_equal(table(both).query("agent == 'ours'"), table(ours))
    assert rl.summarise(both).max_evaluation["Task", "ours"] == 94
    assert rl.iqm(both, {"Task": (0, 1)}).iqm.to_dict() == {"ours": 11, "theirs": 50}


@pytest.mark.parametrize("measure", ["final", "auc", "last_fifth"])
def test_one_curve_on_two_schedules_does_not_differ_from_itself(measure):
    curves = pd.concat([runs("even", range(0, 1001, 200)), runs("odd", [*range(0, 100), *range(100, 800, 7)])])
    row = rl.compare(curves, "even", "odd", measure).iloc[0]
    assert row.env_steps == 793 and row.difference == pytest.approx(0, abs=1e-9)


def test_pooling_drops_no_task():
    curves = pd.concat([runs("A", [10]), runs("B", [10], lambda step: 9), runs("A", [10], env="Flat")])
    with pytest.raises(ValueError, match="B did not run Flat"):
        rl.iqm(curves)
    curves = pd.concat([curves, runs("B", [10], env="Flat")])
    curves.loc[curves.env == "Flat", "eval_return"] = 0
    assert rl.iqm(curves).tasks.tolist() == [2, 2]


def test_two_stray_quotes_do_not_take_in_the_rows_between_but_a_note_may_have_two_lines():
    header = ",".join(NAMES) + ",note\n"
    Path("stray.csv").write_text(header + 'A,E,0,0,1,"5 inch\nA,E,0,1,2,\nA,E,0,2,3,7"\n')
    Path("note.csv").write_text(header + 'A,E,0,0,1,"one,\ntwo"\nA,E,0,1,2,\n')
    assert rl.read_curves("note.csv").eval_return.tolist() == [1, 2]
    with pytest.raises(ValueError, match="quote is not closed"):
        rl.read_curves("stray.csv")


def test_a_resumed_monitor_file_keeps_its_order_and_an_evaluations_is_not_added():
    header = '#{"t_start": 0, "env_id": "Task"}\nr,l,t\n'
    Path("train.monitor.csv").write_text(header + "1,10,0.1\n2,10,0.5\n3,10,0.2\n")
    assert rl.read_curves(".").eval_return.tolist() == [1, 2, 3]
    Path("eval.monitor.csv").write_text(header + "9,500,0.3\n")
    with pytest.raises(ValueError, match="Name one"):
        rl.read_curves(".")


def test_sb3s_logs_are_read_as_they_are():
    monitors = []
    for seed in range(2):
        env = make_vec_env("CartPole-v1", 2, seed=10 * seed, monitor_dir=f"A2C-{seed}")
        callback = EvalCallback(make_vec_env("CartPole-v1"), n_eval_episodes=2, eval_freq=50, log_path="A2C", verbose=0)
        sb3.A2C("MlpPolicy", env, seed=seed).learn(300, callback)
        monitors.append(rl.read_curves(f"A2C-{seed}", agent="A2C", seed=seed))
        lengths = [length for each in env.envs for length in each.get_episode_lengths()]
        assert monitors[-1].env_steps.iloc[-1] == monitors[-1].eval_return.sum() == sum(lengths)
    finals = rl.final_returns(pd.concat(monitors)).loc["CartPole-v1", "A2C"]
    assert [finals[0], finals[1]] == [each.eval_return.iloc[-1] for each in monitors]
    assert np.isfinite(rl.mean_curves(pd.concat(monitors))["mean"]).all()

    read = rl.read_curves("A2C/evaluations.npz", env="CartPole-v1")
    means = np.mean(callback.evaluations_results, 1)
    assert read.to_numpy().tolist() == [["A2C", "CartPole-v1", 0, 100 * (k + 1), mean] for k, mean in enumerate(means)]
