import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlflow.pyfunc.scoring_server.client import ScoringServerClient
from prometheus_client.parser import text_string_to_metric_families

from automl_elm.runtime.model import Model
from automl_elm.table.options import TableOptions
from tests.server.servers import LIMITS, PENGUIN, live_model, running
from tests.support import PENGUINS, load_dataset, small_model

FRAME = pd.read_csv(PENGUINS)
NAMES = list(PENGUIN)


def predictions(reply):
    assert reply.status_code == 200, reply.text
    return pd.DataFrame(reply.json()["predictions"])


def assert_same(answers, expected):
    pd.testing.assert_frame_equal(answers, expected, check_dtype=False, atol=1e-9)


@pytest.mark.parametrize(
    ("key", "orient"),
    [
        ("dataframe_records", "records"),
        ("dataframe_split", "split"),
        ("instances", "records"),
        ("inputs", "records"),
        ("inputs", "list"),
    ],
)
def test_each_json_layout_gives_what_predict_gives(server, content, key, orient):
    body = json.dumps({key: FRAME.to_dict(orient), "params": {}})
    assert "NaN" in body
    assert_same(predictions(server.post(body)), Model(content).predict(FRAME))


def test_csv_gives_what_predict_gives(server, content):
    reply = server.post(FRAME.to_csv().encode("utf-8-sig"), "text/csv; charset=UTF-8")
    assert_same(predictions(reply), Model(content).predict(FRAME))


def test_mlflows_own_client_works(server, content, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    client = ScoringServerClient("127.0.0.1", server.port)
    client.ping()
    assert_same(client.invoke(FRAME).get_predictions(), Model(content).predict(FRAME))


def test_a_reply_names_its_version(server):
    reply = server.post({"inputs": PENGUIN})
    assert reply.headers["X-Model-Version"] == reply.json()["model_version"] == "1"
    assert reply.json()["model_name"] == "penguins"
    assert reply.json()["predictions"][0]["prediction"] == "Gentoo"


def test_records_may_differ_in_spelling_and_leave_gaps_out(server):
    without = {name: value for name, value in PENGUIN.items() if name != "bill_length_mm"}
    shouted = {name.upper(): value for name, value in PENGUIN.items()}
    answers = server.score(PENGUIN, without, shouted)["predictions"]
    expected = server.score(PENGUIN, PENGUIN | {"bill_length_mm": None}, PENGUIN)["predictions"]
    assert answers == expected


def test_no_rows_give_no_predictions(server):
    assert server.score()["predictions"] == []
    assert predictions(server.post(",".join(NAMES), "text/csv")).empty


def test_labels_codes_dates_and_bounds_come_through(tmp_path):
    rows = [f"{i % 3:03};2024-01-{1 + i % 28:02};{i},5;0{i % 3};{i},25" for i in range(60)]
    (tmp_path / "t.csv").write_text("\n".join(["code;day;size;kind;cost", *rows]))
    row = {"code": "001", "day": "2024-01-05T10:00:00Z", "size": 1.234}
    for target, other in ("kind", "cost"), ("cost", "kind"):
        content = small_model(load_dataset("t.csv", TableOptions(target=target, drop=[other])))
        expected = Model(content).predict(pd.DataFrame([row]))
        with running(live_model(content)) as server:
            assert_same(predictions(server.post({"dataframe_records": [row]})), expected)
            as_csv = server.post(pd.DataFrame([row]).to_csv(), "text/csv")
            assert_same(predictions(as_csv), expected)
            assert list(expected) == server.get("/schema").json()["outputs"]
            assert "'day'" in server.post({"inputs": row | {"day": "2024-02-31"}}).text
            shifted = server.post({"inputs": row | {"day": "2024-01-05T10:00:00+02:00"}})
            assert shifted.status_code == 400 and "offset from UTC" in shifted.text
        assert target == "cost" or expected["prediction"][0] == "01"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "not valid JSON"),
        (b"\xff\xfe{", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        ([PENGUIN], "exactly one of"),
        ({"inputs": [], "instances": []}, "exactly one of"),
        ({"dataframe_records": PENGUIN}, "'dataframe_records' must be a list"),
        ({"dataframe_records": [PENGUIN, 3]}, "'dataframe_records', row 2"),
        ({"dataframe_records": [{"island": "Dream"}]}, "lacks the columns 'bill_length_mm'"),
        ({"dataframe_records": [PENGUIN | {"year": "soon"}]}, "Field 'year', row 1"),
        ({"dataframe_records": [PENGUIN, PENGUIN | {"sex": []}]}, "Field 'sex', row 2"),
        ({"dataframe_split": {"data": []}}, "'dataframe_split.columns'"),
        ({"dataframe_split": {"columns": NAMES}}, "'dataframe_split.data'"),
        ({"dataframe_split": {"columns": NAMES, "data": [[1]]}}, "row 1: 1 values for 7"),
        ({"inputs": PENGUIN | {"year": [1, 2]}}, "'year' differ"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_json_is_named(server, body, words):
    reply = server.post(body)
    assert (reply.status_code, reply.json()["error_code"]) == (400, "BAD_REQUEST")
    assert words in reply.json()["message"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"\n", "empty"),
        (b"isl\xe9", "not UTF-8 at byte 4"),
        (b'island\n"Dream', "Line 2"),
        (b"island\nDream", "lacks the columns"),
        (b"island,sex\nDream,male,3", "row 1: 3 values for 2"),
        (",".join(NAMES) + "\nDream,1,2,3,4_0,male,2007", "Field 'body_mass_g', row 1"),
    ],
)
def test_bad_csv_is_named(server, body, words):
    reply = server.post(body, "text/csv")
    assert reply.status_code == 400
    assert words in reply.json()["message"]


def test_other_types_paths_and_methods_are_refused(server):
    for kind in ("text/plain", "", "text/csv; charset=latin-1"):
        assert server.post({"inputs": PENGUIN}, kind).status_code == 415
    assert "/invocations" in server.get("/predict").json()["message"]
    reply = server.get("/invocations")
    assert (reply.status_code, reply.headers["Allow"]) == (405, "POST")


def test_limits_on_rows_and_bytes(server):
    assert len(server.score(*[PENGUIN] * LIMITS.rows)["predictions"]) == LIMITS.rows
    many = pd.DataFrame([PENGUIN] * (LIMITS.rows + 1))
    for reply in (
        server.post({"dataframe_records": many.to_dict("records")}),
        server.post({"dataframe_split": many.to_dict("split")}),
        server.post({"inputs": many.to_dict("list")}),
        server.post(many.to_csv(), "text/csv"),
    ):
        assert (reply.status_code, "--max-rows" in reply.text) == (413, True)
    large = b" " * (LIMITS.body_bytes + 1)
    for reply in server.post(large), server.post(iter([large[:100], large[100:]])):
        assert (reply.status_code, "--max-body-mb" in reply.text) == (413, True)


_CELLS = st.none() | st.booleans() | st.floats() | st.integers() | st.text(st.characters())
_VALUES = _CELLS | st.sampled_from([10**400, "\ud800", "\0", "1e999", [], {}])


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(changes=st.dictionaries(st.sampled_from(NAMES), _VALUES, max_size=2))
def test_any_value_gets_finite_probabilities_or_a_refusal(server, changes):
    reply = server.post(json.dumps({"dataframe_records": [PENGUIN | changes]}))
    if reply.status_code == 400:
        assert any(repr(name) in reply.json()["message"] for name in changes)
    else:
        assert np.isclose(predictions(reply).filter(like="probability").sum(axis=1), 1).all()


def test_a_fault_is_logged_without_the_row(content, monkeypatch):
    live = live_model(content)
    with running(live) as server:
        monkeypatch.setattr(live.current.model, "run", lambda feeds: int(feeds["island"][0]))
        reply = server.post({"inputs": PENGUIN})
    assert reply.status_code == 500
    assert "ValueError" in server.notices[0]
    assert "biscoe" not in (reply.text + server.notices[0]).lower()


def test_the_descriptions_fit_the_model(server):
    schema, api = server.get("/schema").json(), server.get("/openapi.json").json()
    assert [column["name"] for column in schema["inputs"]] == NAMES
    assert api["components"]["schemas"]["Row"]["required"] == NAMES
    body = api["paths"]["/invocations"]["post"]["requestBody"]["content"]["application/json"]
    outputs = list(predictions(server.post(body["example"])))
    assert outputs == schema["outputs"] == api["components"]["schemas"]["Prediction"]["required"]
    for path, methods in api["paths"].items():
        assert "get" not in methods or server.get(path).status_code == 200


def test_metrics_count_requests_and_rows(content):
    with running(live_model(content)) as server:
        server.score(PENGUIN, PENGUIN)
        server.post(b"{")
        server.get("/a-caller-wrote-this")
        text = server.get("/metrics").text
    samples = {
        (sample.name.removeprefix("automl_elm_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    expected = {
        ("requests_total", "/invocations", "200"): 1,
        ("requests_total", "/invocations", "400"): 1,
        ("requests_total", "other", "404"): 1,
        ("rows_total", "1"): 2,
        ("invocation_seconds_count",): 1,
        ("model_info", "penguins", "1"): 1,
        ("model_stale",): 0,
    }
    assert {key: samples[key] for key in expected} == expected


def test_a_column_that_is_all_unseen_is_named_in_the_reply_and_once_in_the_log(content):
    with running(live_model(content)) as server:
        assert "warnings" not in server.score(*[PENGUIN] * 5)
        for _ in range(2):
            (warning,) = server.score(*[PENGUIN | {"island": "private"}] * 5)["warnings"]
        assert "'island'" in warning
        (notice,) = server.notices
        assert "'island'" in notice and "private" not in notice


def test_single_rows_show_a_blank_column_together(content):
    gauge = 'automl_elm_column_unusable{column="year"} 1.0'
    with running(live_model(content)) as server:
        for _ in range(20):
            assert not server.notices
            assert "warnings" not in server.score(PENGUIN | {"year": None})
        assert "'year' is blank in all 20 rows" in server.notices[0]
        assert gauge in server.get("/metrics").text
        server.score(PENGUIN)
        assert gauge not in server.get("/metrics").text
