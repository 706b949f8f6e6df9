"""Every block of every page is run from the page's own text, but for the lines in NOT_RUN."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.docs.pages import PAGES, ROOT, blocks, shell_lines
from tests.docs.reader import Reader
from tests.tuning.tables import houses

# These install packages, need Docker or take minutes. Each entry is the beginning of one line.
NOT_RUN = {
    "README.md": ["make demo", "make test"],
    "docs/architecture.md": ["make test lint docs"],
    "docs/benchmarks.md": ['pip install ".[benchmarks]"', "python -m benchmarks.sweep"],
    "docs/how-to/deploy.md": [
        "docker build -f serving/Dockerfile",
        "docker run -p 8000:8000 -e AUTOML_ELM_API_KEY -v",
        "docker run -p 8000:8000 -e AUTOML_ELM_API_KEY -e MLFLOW_TRACKING_URI",
    ],
    "docs/how-to/scale.md": ['pip install ".[cluster]"'],
    "docs/tutorial.md": ["python3.14 -m venv", "pip install --editable"],
}
TUTORIAL = "docs/tutorial.md"
AFTER_THE_TUTORIAL = [
    *(f"docs/how-to/{name}.md" for name in ("predict", "protect-rows", "track", "serve", "deploy")),
    "docs/reference/model-file.md",
    "docs/reference/http.md",
]
OWN_TABLES = "week2", "history", "this-week", "later", "data"


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    """What the pages use of the project, and the tables that they take a user to have."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    Path("serving").symlink_to(ROOT / "serving")
    for seed, stem in enumerate(OWN_TABLES, 1):
        houses(600 if stem == "week2" else 150, seed).to_csv(f"{stem}.csv", index=False)
    houses(30).to_csv("week1.csv", index=False)  # so few that the next version is clearly better
    houses().to_parquet("events.parquet")


def has_a_second_version(_):
    assert list(Path().glob("*-v2.onnx"))


def has_gone_on_to_more_trials(reader):
    resumed, extended = (int(summary.split()[0]) for summary in reader.printed)
    assert extended > resumed


def has_scored_the_last_season(reader):
    assert len(json.loads(reader.printed[-1])["predictions"]) == 120
    assert list(reader.names["model"].predict(reader.names["penguin"])["prediction"]) == ["Gentoo"]


def has_been_evaluated_by_mlflow(reader):
    assert reader.names["result"].metrics["accuracy_score"] > 0.9


def has_run_the_bare_file(reader):
    [prediction] = reader.names["session"].run(["prediction"], reader.names["row"])
    assert prediction.tolist() == ["Gentoo"]


def has_searched_the_example_space(reader):
    assert "wide-elm" in reader.printed[0]


def has_accurate_estimators(reader):
    names = reader.names
    assert np.mean(names["stream"].predict(names["X"]) == names["y"]) > 0.95
    assert names["auto"].summary_.score < 0.3


OUTCOMES = {
    "docs/how-to/promote.md": has_a_second_version,
    "docs/how-to/resume.md": has_gone_on_to_more_trials,
    "docs/how-to/scikit-learn.md": has_accurate_estimators,
    "docs/how-to/track.md": has_been_evaluated_by_mlflow,
    "docs/how-to/update.md": has_a_second_version,
    "docs/reference/model-file.md": has_run_the_bare_file,
    "docs/reference/search-spaces.md": has_searched_the_example_space,
    TUTORIAL: has_scored_the_last_season,
}


def follow(page):
    with Reader(NOT_RUN.get(page, ())) as reader:
        reader.follow(PAGES[page])
    if page in OUTCOMES:
        OUTCOMES[page](reader)


@pytest.mark.parametrize("page", sorted(PAGES.keys() - {TUTORIAL, *AFTER_THE_TUTORIAL}))
def test_the_examples_run(page):
    follow(page)


def test_the_tutorial_runs_and_so_do_the_pages_that_use_its_files(subtests):
    follow(TUTORIAL)
    for page in AFTER_THE_TUTORIAL:
        with subtests.test(page):
            assert "tutorial" in PAGES[page]
            follow(page)


@pytest.mark.parametrize("page", NOT_RUN)
def test_each_exception_covers_one_line(page):
    lines = shell_lines("".join(code for kind, code in blocks(PAGES[page]) if kind == "sh"))
    for beginning in NOT_RUN[page]:
        assert sum(line.startswith(beginning) for line in lines) == 1, beginning


@pytest.mark.parametrize(
    "block",
    [
        "```sh\nunknown-program\n```",
        "```sh\nautoml-elm inspect absent.csv\n```",
        "```bash\nautoml-elm inspect data.csv\n```",
        "```\nautoml-elm inspect data.csv\n```",
        "```text\n$ automl-elm inspect data.csv\n```",
        "```console\nautoml-elm inspect data.csv\n```",
        "```console\n$ automl-elm inspect data.csv\nother output\n```",
        "1. Type:\n   ```sh\n   automl-elm inspect data.csv\n   ```",
    ],
)
def test_a_block_that_is_wrong_or_would_not_be_run_fails(block):
    with pytest.raises(AssertionError), Reader() as reader:
        reader.follow(block)
