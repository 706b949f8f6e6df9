import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import automl_elm
from automl_elm.metrics import METRICS, Answers
from automl_elm.registry.comparison import paired_difference
from automl_elm.registry.compatibility import breaking_changes
from automl_elm.registry.loading import resolve
from automl_elm.registry.registration import register
from automl_elm.runtime.model import Model
from automl_elm.table.options import TableOptions
from tests.support import PENGUINS, load_dataset, small_model
from tests.tracking.models import penguin_model
from tests.tracking.stores import client, models

USELESS = 1e6  # a ridge penalty


def result(*arguments, **options):
    outcome = models(*arguments, "--json", **options)
    assert outcome.exit_code == 0, outcome.stderr
    return json.loads(outcome.stdout)


def refusal(*arguments):
    outcome = models(*arguments)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    return outcome.stderr


def registered(name, *ridges):
    for ridge in ridges:
        register(penguin_model(ridge), name)


def champion(name):
    return resolve(f"models:/{name}@champion").version


def test_list_and_show(either_store, name):
    registered(name, 1, 2)
    listed = [(v["version"], v["aliases"]) for v in result("list") if v["name"] == name]
    assert listed == [(2, ["challenger"]), (1, ["champion"])]
    assert "@challenger" in models("list", name).stdout.splitlines()[1]
    shown = result("show", name)
    assert (shown["version"], shown["schema"]["year"], shown["n_rows"]) == (1, "number", 344)
    assert shown["run_id"] in shown["search_link"]
    for words in [name, "2"], [f"{name}@challenger"], [f"models:/{name}/2"], [name, "latest"]:
        assert result("show", *words)["params"] == {"L": 8, "C": 0.5}
    assert "species (classification)" in models("show", name).stdout
    assert f"Did you mean '{name}'" in refusal("show", f"{name}'")


def test_promotions_are_rolled_back_one_by_one(either_store, name):
    registered(name, 1, 2, 3)
    assert "no earlier champion" in refusal("rollback", name)
    assert result("promote", name, 2)["previous"] == 1
    assert result("promote", name)["champion"] == champion(name) == 3
    assert "challenger" not in client().get_registered_model(name).aliases
    assert "already" in models("promote", name, 3).stdout
    assert result("rollback", name)["champion"] == champion(name) == 2
    assert result("rollback", name)["champion"] == champion(name) == 1
    assert "no earlier champion" in refusal("rollback", name)


def test_a_version_that_was_rolled_back_is_compared_but_promoted_only_by_name():
    registered("m", 1, 2)
    result("promote", "m")
    assert "automl-elm models promote m 2" in models("rollback", "m").stdout
    assert [each["version"] for each in result("compare", "m", PENGUINS)["versions"]] == [1, 2]
    assert "automl-elm models promote m 2" in refusal("promote", "m")
    assert champion("m") == 1


def test_promote_ignores_no_option():
    registered("m", 1, 2)
    assert "--date-order needs rows" in refusal("promote", "m", "--date-order", "dmy")
    assert "--header needs rows" in refusal("promote", "m", "--header", 0)
    client().delete_registered_model_alias("m", "champion")
    assert "absent.csv" in refusal("promote", "m", "--data", "absent.csv")
    assert "--margin needs rows" in refusal("promote", "m", "--margin", 1)


def test_a_metric_without_a_value_lets_no_version_through():
    registered("m", 1, USELESS)
    pd.read_csv(PENGUINS).query("species == 'Adelie'").to_csv("one.csv", index=False)
    assert "one class" in refusal("promote", "m", "--data", "one.csv", "--metric", "roc_auc")


def test_the_history_of_the_first_release_is_continued_under_a_key_without_dots():
    registered("m", 1, 2, 3)
    client().set_registered_model_alias("m", "champion", "2")
    client().set_registered_model_tag("m", "automl_elm.former_champions", "[1]")
    result("promote", "m")
    assert client().get_registered_model("m").tags["automl_elm_former_champions"] == "[1, 2]"
    assert [result("rollback", "m")["champion"] for _ in range(2)] == [2, 1]
    assert "no earlier champion" in refusal("rollback", "m")


def test_rollback_skips_a_deleted_version():
    registered("m", 1, 2, 3)
    for version in 2, 3:
        result("promote", "m", version)
    client().delete_model_version("m", "2")
    assert result("rollback", "m")["champion"] == 1


def test_compare_gives_the_paired_difference_beside_size_and_latency():
    registered("m", 1, 1.01, USELESS)
    found = result("compare", "m", PENGUINS, 1, 2, "@challenger", "--metric", "log_loss")
    scores = [Model(penguin_model(r)).evaluate(PENGUINS).metrics["log_loss"] for r in (1, USELESS)]
    first, alike, useless = found["versions"]
    assert [first["score"], useless["score"]] == pytest.approx(scores)
    low, high = useless["difference_interval"]
    assert 0 < low < scores[1] - scores[0] < high and useless["verdict"] == "worse"
    assert abs(alike["difference"]) < 0.01
    assert first["bytes"] == len(penguin_model(1)) and first["latency_ms"] > 0
    piped = result("compare", "m", "-", 3, 1, input=PENGUINS.read_bytes())
    assert (piped["metric"], piped["versions"][1]["verdict"]) == ("accuracy", "better")
    assert "the same version" in refusal("compare", "m", PENGUINS, 1)


def test_compare_says_which_version_saw_the_rows():
    register(penguin_model(), "m")
    register(penguin_model(rows=170), "m")
    notices = models("compare", "m", PENGUINS).stderr
    assert "Version 1 was trained on these rows" in notices
    assert "Version 2 was trained on about" in notices
    shares = [each["trained_on_share"] for each in result("compare", "m", PENGUINS)["versions"]]
    assert shares == [1, pytest.approx(0.5, abs=0.15)]  # twice the standard error


def line(seed, n=200, offset=0.0, slope=3.0):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 10, n)
    rows = pd.DataFrame({"x": x, "y": offset + slope * x + random.normal(size=n)})
    rows.to_csv(f"{seed}.csv", index=False)
    return f"{seed}.csv"


def register_fit(path, **options):
    register(small_model(load_dataset(path, TableOptions(target="y", **options))), "m")


def test_the_gate_passes_only_a_better_version_or_one_within_the_margin():
    for seed, offset in enumerate([1, 1.02, 3, 0]):
        register_fit(line(seed, 2_000, offset))
    later = "--data", line(9, 40, offset=0.5)
    assert "clearly worse" in refusal("promote", "m", 3, *later)
    assert "more than 0.5 worse" in refusal("promote", "m", 3, *later, "--margin", 0.5)
    assert "more than 0.01 worse" in refusal(
        "promote", "m", 3, *later, "--margin", 0.01, "--metric", "r2"
    )
    assert "not clearly better" in refusal("promote", "m", 4, *later)
    assert "too few" in refusal("promote", "m", 4, "--data", line(8, 3), "--margin", 9)
    assert champion("m") == 1
    assert result("promote", "m", 2, *later, "--margin", 0.2)["champion"] == 2
    assert result("promote", "m", 4, "--data", line(7))["champion"] == 4
    assert result("promote", "m", 3, *later, "--force")["champion"] == 3


def test_the_gate_refuses_rows_that_either_version_was_trained_on():
    register_fit(line(1, offset=2))
    register_fit(line(2))
    assert "Version 2 of m was trained on these" in refusal("promote", "m", "--data", "2.csv")
    pd.concat([pd.read_csv("1.csv"), pd.read_csv(line(3))]).to_csv("mix.csv", index=False)
    mixed = refusal("promote", "m", "--data", "mix.csv", "--margin", 9)
    assert "Version 1 of m was trained on about" in mixed and champion("m") == 1


def test_without_a_champion_a_version_must_beat_a_constant():
    register_fit(line(1, slope=0))
    register_fit(line(2))
    client().delete_registered_model_alias("m", "champion")
    assert "than a constant guess" in refusal("promote", "m", 1, "--data", line(3, slope=0))
    (scored,) = result("promote", "m", "--data", line(4))["comparison"]["versions"]
    assert scored["version"] == champion("m") == 2 and scored["verdict"] == "better"


def test_the_order_of_versions_changes_no_verdict():
    def rows(seed):
        table = pd.read_csv(line(seed, 400))
        table["w"] = np.where(table.index % 5, 1, 50)
        return table.assign(y=np.where(table["w"] > 1, -table["y"], table["y"]))

    register(small_model(load_dataset(rows(1), TableOptions("y", drop=("w",))), metric="mae"), "m")
    register(small_model(load_dataset(rows(2), TableOptions("y", weight="w")), metric="rmse"), "m")
    rows(3).to_csv("later.csv", index=False)
    forth, back = (result("compare", "m", "later.csv", *order) for order in ((1, 2), (2, 1)))
    assert forth["metric"] == back["metric"] == "mae"
    scores = [each["score"] for each in forth["versions"]]
    assert scores == [each["score"] for each in back["versions"]][::-1]
    errors = automl_elm.load("models:/m/1").predict("later.csv")["prediction"] - rows(3)["y"]
    assert scores[0] == pytest.approx(np.average(errors.abs(), weights=rows(3)["w"]))
    low, high = forth["versions"][1]["difference_interval"]
    assert back["versions"][1]["difference_interval"] == pytest.approx([-high, -low])


def test_a_version_that_breaks_callers_is_promoted_only_by_force():
    register(penguin_model(drop=("sex",)), "m")
    register(penguin_model(), "m")
    register(penguin_model(target="body_mass_g"), "m")
    assert "needs a new column 'sex'" in refusal("promote", "m", 2)
    assert "does regression of 'body_mass_g'" in refusal("promote", "m", 3)
    assert "cannot be compared" in refusal("compare", "m", PENGUINS)
    assert champion("m") == 1
    assert result("promote", "m", 2, "--force")["champion"] == 2


def test_a_damaged_version_is_never_promoted_but_can_be_replaced():
    registered("m", 1, 2, 3)
    for file in Path("mlruns").rglob("model.onnx"):
        if file.read_bytes() != penguin_model(2):
            file.write_bytes(b"junk")
    assert "m version 3" in refusal("promote", "m", "--force")
    assert result("promote", "m", 2, "--force")["champion"] == 2
    assert "m version 1" in refusal("rollback", "m")
    assert champion("m") == 2


def test_what_counts_as_breaking():
    info = Model(penguin_model()).info

    def with_island(kind):
        island, *others = info.schema.columns
        columns = (replace(island, kind=kind), *others) if kind else tuple(others)
        return replace(info, schema=replace(info.schema, columns=columns))

    assert breaking_changes(info, with_island("text")) == []
    for changed, words in (
        (with_island("number"), "takes 'island' as number"),
        (with_island(None), "lacks the input 'island'"),
        (replace(info, classes=[*info.classes, "King"]), "new class 'King'"),
        (replace(info, classes=info.classes[1:]), "lacks the class 'Adelie'"),
        (replace(info, classes=info.classes[::-1]), "another order"),
    ):
        (change,) = breaking_changes(info, changed)
        assert words in change


@pytest.mark.parametrize("n_rows", [500, 40_000])
def test_the_interval_agrees_with_the_paired_t_test(n_rows):
    random = np.random.default_rng(0)
    errors = random.normal(size=n_rows) + random.normal(scale=0.2, size=(2, n_rows))
    a, b = (Answers(np.zeros(n_rows), e, np.ones(n_rows), np.zeros((n_rows, 0))) for e in errors)
    low, high = scipy.stats.ttest_rel(*np.abs(errors)).confidence_interval()
    interval = paired_difference(a, b, METRICS["mae"], METRICS["mae"].score)[1]
    assert interval == pytest.approx((low, high), abs=(high - low) / 12)


def test_export_replaces_a_file_only_when_told_to(either_store, name):
    registered(name, 1, 2)
    path = Path(result("export", name)["model_path"])
    assert (path.name, path.read_bytes()) == (f"{name}-v1.onnx", penguin_model(1))
    result("export", name, 2, "--out", path)
    assert "--out" in refusal("export", name)
    assert path.read_bytes() == penguin_model(2)


def test_export_does_not_overwrite_the_store():
    registered("m", 1)
    assert "would be lost" in refusal("export", "m", "--out", "mlflow.db")
