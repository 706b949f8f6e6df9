import pytest

from automl_elm.errors import InputError
from automl_elm.search.space.definition import FAMILIES, Range
from automl_elm.search.space.loading import built_in_spaces, load_space


@pytest.mark.parametrize("name", built_in_spaces())
def test_a_built_in_space_starts_inside_its_ranges(name):
    notices = []
    space = load_space(name, notices.append)
    assert space.entries and not notices
    for start in space.starts:
        for key in start.params.keys() - {"rows"}:
            choices, value = space.entries[start.name].params[key], start.params[key]
            assert (
                choices.low <= value <= choices.high if type(choices) is Range else value in choices
            )


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_default_space_has_every_family_for(task):
    entries = load_space("default").entries.values()
    assert {entry.family for entry in entries if task in entry.tasks} == set(FAMILIES)


def model(params):
    return f"models: {{mine: {{family: elm, {params}}}}}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no models"),
        ("models: [", "cannot be read as YAML"),
        ("- elm", "docs/reference/search-spaces.md"),
        ("model: {}", "model: Extra inputs"),
        ("include: [space.yaml]", "includes itself"),
        ("include: [defualt]", "'default'"),
        ("models: {mine: {family: tree}}", "mine.family"),
        ("models: !!python/object/apply:os.getcwd []", "cannot be read as YAML"),
        (model("params: {activation: [rellu]}"), "'relu'"),
        (model("params: {hidden: 3}"), "params.hidden"),
        (model("params: {L: 0}"), "above 0"),
        (model("params: {L: []}"), "list is empty"),
        (model("params: {C: {low: 2, high: 1}}"), "low <= high"),
        (model("params: {metric: sideways}"), "params.metric"),
        (model("params: {steps: -1}"), "params.steps"),
        (model("params: {solver: kernel, activation: relu}"), "'relu'"),
        (model("params: {activation: laplace}"), "'laplace'"),
        (model("params: {solver: grown}, sweep: {C: [1]}"), "cannot sweep"),
        ("{include: [elm], starts: [{model: kernel}]}", "starts.0.model"),
        ("models:\n  m: {family: elm}\n  m: {family: twin}", "line 3: 'm' is given twice"),
        ("{include: [elm], starts: [{model: elm, L: 50, L: 60}]}", "'L' is given twice"),
        ("models: &loop {mine: *loop}", "models.mine"),
    ],
)
def test_a_bad_space_is_refused_with_its_place(tmp_path, text, message):
    (tmp_path / "space.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_space(str(tmp_path / "space.yaml"))


def test_a_merged_key_may_be_overridden(tmp_path):
    text = "models: {a: {family: elm, params: &p {L: 20, C: 2}}, b: {family: elm, params: "
    (tmp_path / "space.yaml").write_text(text + "{<<: *p, L: 30}}}")
    assert load_space(str(tmp_path / "space.yaml")).entries["b"].params == {"L": [30], "C": [2]}


@pytest.mark.parametrize(
    ("params", "start", "places"),
    [
        ("L: [20, 50]", "L: 777, activation: relu", ["starts.0.L", "starts.0.activation"]),
        ("L: {low: 20, high: 50}", "L: 777", ["starts.0.L"]),
        ("L: [20, 50]", "L: 50, rows: 100, activation: tanh, encoding: z", []),
        ("depth: 2, robust_loss: huber", "", ["params.depth", "params.robust_loss"]),
        ("solver: [ridge, grown], depth: 2", "", []),
    ],
)
def test_a_value_without_effect_gets_a_notice(tmp_path, params, start, places):
    text = model(f"params: {{{params}}}") + f"\nstarts: [{{model: mine, {start}}}]"
    (tmp_path / "space.yaml").write_text(text)
    notices = []
    load_space(str(tmp_path / "space.yaml"), notices.append)
    assert all(place in notice for place, notice in zip(places, notices, strict=True))


@pytest.mark.parametrize("name", built_in_spaces())
def test_a_built_in_space_keeps_its_models_and_starts_without_stored_rows(name):
    space = load_space(name)
    narrow = space.without_stored_rows()
    assert list(narrow.entries) == list(space.entries) and narrow.starts == space.starts


@pytest.mark.parametrize(
    ("params", "kept"),
    [
        ("solver: kernel, activation: laplace", None),
        ("map: [additive, rbf]", {"map": ["additive"]}),
        ("map: rbf, centres: [rows, synthetic]", {"map": ["rbf"], "centres": ["synthetic"]}),
    ],
)
def test_a_users_model_that_stores_rows_is_left_out_and_not_changed(tmp_path, params, kept):
    (tmp_path / "space.yaml").write_text(model(f"params: {{{params}}}"))
    entries = load_space(str(tmp_path / "space.yaml")).without_stored_rows().entries
    assert [entry.params for entry in entries.values()] == ([kept] if kept else [])
