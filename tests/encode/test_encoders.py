"""Each encoder's graph, run by ONNX Runtime, against numpy, scipy or the standard library."""

import datetime
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from scipy.stats import rankdata

from automl_elm.encode.categories import MAX_FLAGS, CategoryEncoder
from automl_elm.encode.dates import DateEncoder, emit_seconds
from automl_elm.encode.encoder import FLAG_BUDGET, Encoder
from automl_elm.encode.numbers import SOFT_LIMIT, NumberEncoder
from automl_elm.encode.text import TextEncoder
from automl_elm.onnx import Graph
from automl_elm.onnx.serialize import serialize
from automl_elm.runtime.session import open_session
from automl_elm.table.columns.date.spellings import LAYOUTS, layout_of, parse_date
from automl_elm.table.schema import Column
from automl_elm.table.series import to_words
from tests.support import load_dataset
from tests.table.test_cells import DATES

SPELLINGS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%m/%Y", "%d-%m-%Y", "%d.%m.%y"),
    *("%d %b %Y", "%a, %d %B %Y", "%B %d, %Y", "%Y-%b-%d", "%Y-%m", "%m/%Y", "%b %Y"),
]
CLOCKS = ["", " %H:%M", "T%H:%M:%S%z", " %I:%M:%S %p", " %H:%M:%S.%f %z"]


def through_graph(emit, cells, dtype=object):
    """The values that `emit` makes of an input, as arrays."""
    graph, cells = Graph(), np.array(cells, dtype)
    values = emit(graph.input("x", dtype, ("N", 1)[: cells.ndim]))
    for i, value in enumerate(values):
        graph.output(f"out{i}", value, ("N", f"width{i}"))
    return open_session(serialize(graph)).run(None, {"x": cells})


def views(training, cells):
    encoder = NumberEncoder.fit(np.array([training], float))
    outputs = through_graph(lambda x: encoder.emit(x).values(), np.c_[cells], float)
    return dict(zip(("z", "log", "rank"), (output[:, 0] for output in outputs), strict=True))


def test_numbers_become_z_scores_logarithms_and_ranks():
    x = np.random.default_rng(0).lognormal(size=1_001)

    def soft_z(values):
        tamed = values.clip(*np.quantile(values, [0.01, 0.99]))
        z = (values - tamed.mean()) / tamed.std()
        return z / np.hypot(1, z / SOFT_LIMIT)

    got, offsets = views(x, x), x - np.median(x)
    spread = np.median(np.abs(offsets[offsets != 0]))
    np.testing.assert_allclose(got["z"], soft_z(x), atol=1e-9)
    np.testing.assert_allclose(got["log"], soft_z(np.arcsinh(offsets / spread)), atol=1e-9)
    ranks = rankdata(x)
    np.testing.assert_allclose(got["rank"], (ranks - ranks.mean()) / ranks.std(), atol=0.06)
    assert (np.diff(got["rank"][x.argsort()]) > 0).all()


def test_a_missing_value_among_numbers_counts_as_the_median():
    for missing, median in views([1, 2, np.nan, 4, 50, 60], [np.nan, 4]).values():
        assert missing == median


@pytest.mark.parametrize(
    ("offset", "scale"), [(1e15, 1), (0, 1e-300), (0, 1e295), (-1.7e9, 1 / 64)]
)
def test_extreme_offsets_and_magnitudes_lose_nothing(offset, scale):
    x = np.random.default_rng(1).integers(1_000, size=200).astype(float)
    moved = offset + scale * x
    wild = [np.inf, 1e308, -1e308, -np.inf, 5e-324]
    for name, view in views(moved, [*moved, *wild]).items():
        np.testing.assert_allclose(view[:200], views(x, x)[name], atol=1e-3)
        assert np.isfinite(view).all() and view[200] == view.max() and view[203] == view.min()


def categories(cells, kind="category"):
    column = Column("x", "x", kind)
    encoder = CategoryEncoder.fit(column, column.type.typed(pl.Series(cells), column).values, 32)
    return lambda sent: through_graph(encoder.emit, sent)


def test_categories_become_flags_and_codes_by_frequency():
    cells = np.random.default_rng(2).choice(["a", "b", "", "d"], 300, p=[0.1, 0.4, 0.3, 0.2])
    flags, codes = categories(cells)([*cells, "unseen"])
    one_hot = cells[:, None] == np.array(["b", "", "d", "a"])
    np.testing.assert_array_equal(flags, [*one_hot, [0, 0, 0, 0]])
    np.testing.assert_array_equal(codes[:, 0], [*one_hot.argmax(1) + 1, 0])


def test_the_graph_knows_other_spellings_of_a_level():
    encode = categories(["Oslo ", "007", "", "NA"] * 2)
    same = (
        ["Oslo ", "oslo", "OSLO"],
        ["007", "7", "7.0", 7],
        ["", None, np.nan, pd.NA],
        ["NA", "na"],
    )
    assert [set(encode(cells)[1].flat) for cells in same] == [{1}, {2}, {3}, {4}]
    flags, _ = categories(["no", "no", "Yes"] * 2, "boolean")(["Yes", "true", True, 1, "N", False])
    assert flags[:, 0].tolist() == [1, 1, 1, 1, 0, 0]


def test_among_many_levels_those_seen_once_are_not_stored():
    cells = [f"c{i}" for i in range(50)] * 2 + ["Ada Example"]
    flags, codes = categories(cells)(["c0", "c49", "Ada Example"])
    assert (flags.shape[1], codes[:, 0].tolist()) == (MAX_FLAGS, [1, 50, 0])


def test_text_becomes_roots_of_word_counts():
    random, vocabulary = np.random.default_rng(3), ["late", "box", "größe", "ok"]
    rows = [random.choice(vocabulary, random.integers(6)).tolist() for _ in range(200)]
    spell = str, str.upper, "{},".format, "({})".format, "{}\n".format, "\t{}".format
    texts = [" ".join(random.choice(spell)(word) for word in row) for row in rows]
    encoder = TextEncoder.fit(to_words(pl.Series(texts)), 100)
    got, _ = through_graph(encoder.emit, [*texts, "never seen"])
    counts = [[Counter(row)[word] for word in vocabulary] for row in [*rows, []]]
    columns = [encoder.positions[word] - 1 for word in vocabulary if word.isascii()]
    np.testing.assert_allclose(got[:, columns] ** 2, np.array(counts)[:, [0, 1, 3]])
    assert got[:, -1].tolist() == [not row for row in rows] + [False]


def test_words_beyond_the_counted_ones_get_codes_unless_they_are_very_rare():
    texts = ["box late"] * 20 + ["box torn"] * 6 + ["late wet"] * 5 + ["from Ada"] * 4
    encoder = TextEncoder.fit(to_words(pl.Series(texts)), 2)
    _, codes = through_graph(encoder.emit, ["Wet box, torn. late", "box", "Ada", ""])
    assert codes.tolist() == [[4, 3], [1, 0], [0, 0], [0, 0]]
    assert encoder.codes == (5, 2, 5) and "Ada" not in encoder.positions


def graph_seconds(texts, layouts, **column):
    column = Column("x", "x", "date", date_order="dmy", date_layouts=tuple(layouts), **column)
    seconds, is_missing = through_graph(lambda x: emit_seconds(x, column), texts)
    return np.where(is_missing, np.nan, seconds)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_graph_reads_dates_as_strptime_does(spelling):
    random = np.random.default_rng(4)
    span = (0, 3e9) if "%y" in spelling else (-3e10, 2.5e11) if "%d" in spelling else (-2e9, 4e9)
    texts, expected = [], []
    for clock in CLOCKS if "%d" in spelling else [""]:
        clock = clock.replace("T", " ") if "%b" in spelling.lower() else clock
        for stamp in random.uniform(*span, 100):
            zone = datetime.timezone(datetime.timedelta(minutes=30 * int(random.integers(-24, 28))))
            moment = datetime.datetime.fromtimestamp(0, zone) + datetime.timedelta(seconds=stamp)
            texts.append(moment.strftime(spelling + clock))
            read = datetime.datetime.strptime(texts[-1], spelling + clock)
            expected.append(
                read.replace(microsecond=0, tzinfo=read.tzinfo or datetime.UTC).timestamp()
            )
    assert [parse_date(text, "dmy") for text in texts] == expected
    assert graph_seconds(texts, {layout_of(texts[0])} - {"iso"}).tolist() == expected


def test_the_graph_and_the_reader_agree_on_odd_dates():
    texts = [*DATES, "", "NA", None, " 2020-01-01 "]
    expected = np.array([parse_date(str(text), "dmy") for text in texts], float)
    layouts = [layout for layout in LAYOUTS if layout != "iso"]
    np.testing.assert_array_equal(graph_seconds(texts, layouts, allows_strays=True), expected)


@pytest.mark.parametrize("text", ["soon", "2021-02-29", "2020-13-01", "01/02/2020"])
def test_text_that_is_no_date_fails_the_run(text):
    with pytest.raises(InvalidArgument):
        graph_seconds(["2020-01-01", text], [])


def test_dates_become_a_trend_and_calendar_features():
    seconds = np.random.default_rng(5).integers(1.5e9, 1.6e9, 300)
    encoder = DateEncoder.fit(Column("x", "x", "date"), seconds.astype(float))
    moments = pd.DatetimeIndex(np.append(seconds, [4_102_531_200, 253_402_214_400]).astype("M8[s]"))
    [got] = through_graph(lambda x: [encoder.emit(x)], [*map(str, moments), ""])
    trend, year_sin, year_cos, day, weekday, weekend, clock, clock_sin, clock_cos = got[:-1].T
    np.testing.assert_array_equal(trend, [*seconds, seconds.max(), seconds.max()])
    np.testing.assert_array_equal([day, weekday], [moments.day, moments.day_of_week])
    np.testing.assert_array_equal(weekend, moments.day_of_week >= 5)
    turns = (moments.hour * 3600 + moments.minute * 60 + moments.second).to_numpy() / 86_400
    np.testing.assert_allclose(clock, turns)
    np.testing.assert_allclose(clock_cos + 1j * clock_sin, np.exp(2j * np.pi * turns), atol=1e-9)
    season = np.exp(2j * np.pi * moments.day_of_year.to_numpy() / 365.25)
    np.testing.assert_allclose(year_cos + 1j * year_sin, season, atol=0.04)
    assert np.isnan(got[-1]).all()


@pytest.mark.parametrize("in_time_order", [False, True])
def test_a_trend_runs_on_in_time_order_and_else_the_excess_is_given(in_time_order):
    days = np.datetime64("2020-01-01") + np.arange(501).astype("m8[D]")
    seconds = days.astype("M8[s]").astype(float)
    encoder = DateEncoder.fit(Column("x", "x", "date"), seconds, in_time_order)
    sent = [str(days[9]), str(days[-1] + np.timedelta64(1_000, "D")), ""]
    features, excess = through_graph(encoder.emit_with_excess, sent)
    assert features[1, 0] == seconds[-1] + in_time_order * 1_000 * 86_400
    assert excess.ravel().tolist() == [0, 0 if in_time_order else 2, 0]
    assert ("year" in encoder.cycles) != in_time_order


def test_the_ranks_of_thousands_of_columns_follow_the_true_ones():
    x = np.random.default_rng(7).lognormal(size=(5_000, 80))
    graph, encoder = Graph(), NumberEncoder.fit(x)
    graph.output("out", encoder.emit(graph.input("x", float, ("N", 5_000)))["rank"], ("N", 5_000))
    [got] = open_session(serialize(graph)).run(None, {"x": x.T.copy()})
    ranks = x.argsort().argsort()
    assert np.abs(got.T - (ranks - ranks.mean()) / ranks.std()).mean() < 0.05


def test_the_flags_of_a_wide_table_stay_within_their_budget():
    random = np.random.default_rng(6)
    table = {f"c{j}": [f"v{v}" for v in random.integers(40, size=400)] for j in range(60)}
    table |= {"sparse": np.where(random.random(400) < 0.1, np.nan, 1.5), "y": random.random(400)}
    dataset = load_dataset(table)
    blocks = Encoder.fit(dataset).transform(dataset)
    assert FLAG_BUDGET - 60 < blocks["flags"].shape[1] <= FLAG_BUDGET
    assert blocks["codes"].shape == (400, 60)
    np.testing.assert_array_equal(blocks["flags"][:, 0], np.isnan(table["sparse"]))


def test_an_unseen_level_lies_between_two_known_ones():
    flags, _ = categories(["cat"] * 6 + ["dog"] * 2)(["cat", "dog", "fish", ""])
    assert flags[:, 0].tolist() == [0, 1, 0.25, 0.25]


def test_two_recurring_levels_both_differ_from_those_seen_once():
    cells = ["none"] * 9 + ["other"] * 4 + [f"ref {i}" for i in range(40)]
    flags, _ = categories(cells)(["none", "other", "ref 1"])
    assert flags.tolist() == [[1, 0], [0, 1], [0, 0]]
