"""The manual against the product. Pages with a longer story have tests beside their feature."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from automl_elm.cli import main
from automl_elm.search.space import load_space
from tests.tuning.tables import houses, invoke

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "serving" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language=r"\w*"):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [code for kind, code in found if re.fullmatch(language, kind)]


def command_lines(page, language=r"\w*"):
    code = "".join(blocks(page, language)).replace("\\\n", " ")
    lines = re.findall(r"^(?:\$ )?automl-elm (.*)", code, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def commands(group=main):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from commands(command) if isinstance(command, click.Group) else [command]


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.stat().st_size, path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in titles]


def test_every_command_line_is_one_that_the_program_takes():
    lines = [words for page in PAGES for words in command_lines(page)]
    for words in lines:
        command = main
        while isinstance(command, click.Group):
            command, words = command.get_command(None, words[0]), words[1:]
        command.make_context("", words)  # raises on an unknown option or a missing argument
    assert len(lines) > 20


def test_every_option_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    options = [param for command in commands() for param in command.params]
    named = [[*o.opts, *o.secondary_opts] for o in options if isinstance(o, click.Option)]
    assert [names for names in named if not any(name in manual for name in names)] == []


@pytest.mark.parametrize(
    "name", ["README.md", "docs/tuning.md", "docs/registry.md", "docs/updating.md"]
)
def test_the_examples_run(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    for seed, stem in enumerate(["week1", "week2", "history", "this-week", "later", "new"]):
        houses(600 if stem == "week2" else 150, seed).to_csv(f"{stem}.csv", index=False)
    for words in command_lines(ROOT / name, "sh"):
        if words[0] not in ("ui", "serve"):  # these run until stopped
            result = invoke(*words, *(["--trials", 1] if words[0] == "tune" else []))
            assert result.exit_code == 0, result.stderr
    exec("".join(blocks(ROOT / name, "python")), {})
    assert list(tmp_path.glob("*-v2.onnx"))


def test_the_example_space_loads(tmp_path):
    (tmp_path / "mine.yaml").write_text(blocks(ROOT / "docs" / "search-spaces.md", "yaml")[0])
    assert set(load_space(str(tmp_path / "mine.yaml")).entries) == {"wide-elm", "learned-kernel"}
