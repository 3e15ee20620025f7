"""A table of curves, as people save it; and statistics that say what they did."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection, PolyCollection

import reprl_nb as rl
from reprl_nb.lab.analysis.intervals import improvement_interval, iqm_interval

NAMES = ["agent", "env", "seed", "env_steps", "eval_return"]
ROWS = [
    ("ES, é", "Pump", seed, step, value + seed) for seed in (0, 1) for step, value in [(0, -1.5), (20_000, 1234.25)]
]
CLEAN = pd.DataFrame(ROWS, columns=NAMES)


def read(content):
    Path("saved.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return rl.read_curves("saved.csv")


EDITS = {
    "none": lambda text, sep: text,
    "BOM and CRLF": lambda text, sep: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text, sep: text.replace("\n", "\r"),
    "title": lambda text, sep: f"Pump study, second try{sep * 4}\n\n{text}",
    "Excel's hint": lambda text, sep: f"sep={sep}\n{text}",
    "header case": lambda text, sep: text.replace("agent", " Agent").replace("env_steps", "Env Steps"),
    "blank rows and columns": lambda text, sep: (text + sep * 4 + "\n\n").replace("\n", sep * 2 + "\n"),
    "spaces": lambda text, sep: text.replace("Pump", " Pump\u00a0", 1),
    "two files joined": lambda text, sep: "\n".join(np.array(text.split("\n"))[[0, 1, 2, 0, 3, 4]]),
    "another accent": lambda text, sep: text.replace("é", "e\u0301", 1),
    "padded with NULs": lambda text, sep: text + "\0" * 5,
    "minus sign": lambda text, sep: text.replace("-", "\u2212"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_every_form_gives_the_clean_table(edit):
    for sep, decimal, quoting in itertools.product(",;\t|", ".,", (0, 1)):
        text = CLEAN.to_csv(index=False, sep=sep, decimal=decimal, quoting=quoting, lineterminator="\n")
        pd.testing.assert_frame_equal(read(EDITS[edit](text, sep)), CLEAN)


def test_other_columns_and_their_order_do_not_matter():
    pd.testing.assert_frame_equal(read(CLEAN.assign(note="a;b")[["note", *NAMES[::-1]]].to_csv()), CLEAN)


@pytest.mark.parametrize(
    ("steps", "value"), [("20.000", "1.234,25"), ("20,000", "1,234.25"), ("20 000", "1 234,25"), ("2E+04", "1'234.25")]
)
def test_marks_between_thousands(steps, value):
    assert read(f"{';'.join(NAMES)}\nES;Pump;0;{steps};{value}").values.tolist() == [["ES", "Pump", 0, 20_000, 1234.25]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("ES;Pump;0;20.000;1.5", "env_steps is ambiguous"),
        ("ES;Pump;0;20,000;7", "env_steps is ambiguous"),
        ("ES;Pump;0;20;1,500", "eval_return is ambiguous"),
        ("ES;Pump;0;0;1,5\nES;Pump;0;20;2.5", "another decimal mark"),
        ("ES;Pump;0;20;15%", "no number as its eval_return"),
        ("ES;Pump;0;20;", "no number as its eval_return"),
        ("ES;Pump;0;20;1;5", "more cells than the header"),
        ("ES;Pump;0;0;1\n;;0;20;1", "no agent"),
    ],
)
def test_what_is_ambiguous_gives_its_cause(rows, cause):
    with pytest.raises(ValueError, match=cause):
        read(f"{';'.join(NAMES)}\n{rows}")


@pytest.mark.parametrize("twin", ["pump", "Pump.", "\uff30ump"])
def test_a_label_typed_in_two_ways_is_named(twin):
    with pytest.warns(UserWarning, match="count as two labels"):
        read(CLEAN.to_csv().replace("Pump", twin, 1))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(encoding):
    with pytest.raises(ValueError, match="not UTF-8"):
        read(CLEAN.to_csv().encode(encoding))


def test_unequal_budgets_are_named():
    rows = [
        (a, "Pump", s, t, t + s)
        for a, end in {"A": 300, "B": 100, "C": 300}.items()
        for s in (0, 1)
        for t in (0, 100, 300)
        if t <= end
    ]
    curves = pd.DataFrame(rows, columns=NAMES)
    with pytest.warns(UserWarning, match="scored at its own budget"):
        rl.iqm(curves)
    assert rl.compare(curves, "A", "C").env_steps["Pump"] == 300


def test_a_task_on_which_all_tie_counts_a_half():
    rows = [
        (a, env, s, 10, value * (a == "A"))
        for a in "AB"
        for s in range(3)
        for env, value in {"Pump": 0, "Maze": 1}.items()
    ]
    assert rl.iqm(pd.DataFrame(rows, columns=NAMES)).iqm.tolist() == [0.75, 0.25]


def test_a_return_too_large_for_an_integer():
    assert read(f"{','.join(NAMES)}\nES,Pump,0,10,{10**19}\nES,Pump,0,20,{10**30}").eval_return.tolist() == [1e19, 1e30]


def test_labels_that_look_like_numbers_stay_text():
    assert read(f"{','.join(NAMES)}\n007,1.50,0,10,0.1\nTrue,1.50,0,10,2").values.tolist() == [
        ["007", "1.50", 0, 10, 0.1],
        ["True", "1.50", 0, 10, 2],
    ]


@pytest.mark.parametrize(("seeds", "dots"), [(1, 0), (3, 6), (4, 0)])
def test_a_few_seeds_are_dots_and_more_a_band(seeds, dots):
    rows = [("A", "Pump", seed, step, seed + step) for seed in range(seeds) for step in (0, 10)]
    [ax] = rl.plot_curves(pd.DataFrame(rows, columns=NAMES)).axes
    assert sum(len(each.get_offsets()) for each in ax.collections if isinstance(each, PathCollection)) == dots
    assert any(isinstance(each, PolyCollection) for each in ax.collections) == (seeds > 3)


DRAWS = {"normal": "normal", "skewed": "exponential"}


@pytest.mark.parametrize("seeds", [2, 3, 10])
@pytest.mark.parametrize("kind", DRAWS)
def test_intervals_cover(kind, seeds):
    draw = getattr(np.random.default_rng(0), DRAWS[kind])
    draws = draw(size=(seeds, 2000))
    rows = [("A", "Pump", seed, step, value) for (seed, step), value in np.ndenumerate(draws)]
    bands = rl.mean_curves(pd.DataFrame(rows, columns=NAMES))
    many = draw(size=(2, 400_000))
    truths = {"mean": many.mean(), "improvement": np.mean(many[0] + 0.5 > many[1])}
    truths |= {"iqm": iqm_interval([many[0]])[0], "pooled": iqm_interval([many[0], 1 + 3 * many[1]])[0]}
    found = {"mean": bands[["mean", "low", "high"]].to_numpy(), "iqm": [iqm_interval([runs]) for runs in draws.T[:400]]}
    pairs = list(zip(draws.T[:400], draws.T[400:800], strict=True))
    found["pooled"] = [iqm_interval([one, 1 + 3 * other]) for one, other in pairs]
    found["improvement"] = [improvement_interval([(one + 0.5, other)]) for one, other in pairs]
    for name, intervals in found.items():
        _, low, high = np.transpose(intervals)
        assert np.mean((low <= truths[name]) & (truths[name] <= high)) > (0.92 if kind == "normal" else 0.85), name
