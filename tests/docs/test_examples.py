"""Every block of every page is run from the page's own text, but for the lines in NOT_RUN."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.docs.pages import PAGES, ROOT, blocks, every_page, shell_lines
from tests.docs.reader import Reader
from tests.tuning.tables import houses

# These install packages or need Docker. Each entry is the beginning of one line.
NOT_RUN = {
    "README.md": ["make demo", "make test"],
    "docs/scale.md": ['pip install ".[cluster]"'],
    "docs/serving.md": ['pip install ".[serve]"'],
    "serving/README.md": [
        "docker build -f serving/Dockerfile",
        "docker run -p 8000:8000 -e AUTOML_ELM_API_KEY -v",
        "docker run -p 8000:8000 -e AUTOML_ELM_API_KEY -e MLFLOW_TRACKING_URI",
    ],
}
OWN_TABLES = "week1", "week2", "history", "this-week", "later", "new", "data"


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    """What the pages use of the project, and the tables that they take a user to have."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    Path("serving").symlink_to(ROOT / "serving")
    for seed, stem in enumerate(OWN_TABLES):
        houses(600 if stem == "week2" else 150, seed).to_csv(f"{stem}.csv", index=False)
    houses().to_parquet("events.parquet")


def has_a_second_version(_):
    assert list(Path().glob("*-v2.onnx"))


def has_gone_on_to_more_trials(reader):
    resumed, extended = (int(summary.split()[0]) for summary in reader.printed)
    assert extended > resumed


def has_scored_the_penguins(reader):
    assert len(json.loads(reader.printed[1])["predictions"]) == 344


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
    "README.md": has_a_second_version,
    "docs/estimators.md": has_accurate_estimators,
    "docs/model-file.md": has_run_the_bare_file,
    "docs/registry.md": has_a_second_version,
    "docs/resuming.md": has_gone_on_to_more_trials,
    "docs/search-spaces.md": has_searched_the_example_space,
    "docs/serving.md": has_scored_the_penguins,
    "docs/tuning.md": has_a_second_version,
    "docs/updating.md": has_a_second_version,
}


@every_page
def test_the_examples_run(page):
    with Reader(NOT_RUN.get(page, ())) as reader:
        reader.follow(PAGES[page])
    if page in OUTCOMES:
        OUTCOMES[page](reader)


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
