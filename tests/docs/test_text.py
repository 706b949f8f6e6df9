"""What the manual says, against the product."""

import re

import click

import automl_elm
from automl_elm.cli import main
from automl_elm.elm.presets import PRESETS
from automl_elm.search.space.loading import built_in_spaces
from tests.docs.pages import PAGES, ROOT, every_page


def commands(group=main):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from commands(command) if isinstance(command, click.Group) else [command]


def anchors(text):
    """Of the headings, and of the objects whose documentation is generated."""
    titles = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
    slugs = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
    return slugs + re.findall(r"^::: (\S+)", text, re.MULTILINE)


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.stat().st_size, path
        if anchor:
            assert anchor in anchors(target.read_text("utf-8"))


def test_every_option_that_the_manual_names_exists():
    params = [param for command in commands() for param in command.params]
    options = {name for param in params for name in (*param.opts, *param.secondary_opts)}
    not_ours = {"--help", "--memory-limit", "--preload", "--workers"}
    named = re.findall(r"`(?:automl-elm |tune )?(--[a-z-]+)", "".join(PAGES.values()))
    assert set(named) - options - not_ours == set()


def test_the_source_points_to_pages_that_exist():
    source = "".join(file.read_text("utf-8") for file in ROOT.glob("automl_elm/**/*.py"))
    assert set(re.findall(r"docs/[\w/-]+\.md", source)) - PAGES.keys() == set()


def test_the_architecture_names_every_package_and_only_files_that_exist():
    package = ROOT / "automl_elm"
    named = set(re.findall(r"`([\w/]+(?:/|\.py))`", PAGES["docs/architecture.md"]))
    assert {f"{file.parent.name}/" for file in package.glob("*/__init__.py")} - named == set()
    assert [n for n in named if not (ROOT / n).exists() and not any(package.rglob(n))] == []


def test_every_command_is_in_the_reference():
    documented = re.findall(r":prog_name: automl-elm (\w+)", PAGES["docs/reference/commands.md"])
    assert sorted(documented) == sorted(main.list_commands(None))


def test_every_public_name_is_in_the_reference():
    documented = anchors("".join(PAGES.values()))
    for name in automl_elm.__all__:
        assert f"{getattr(automl_elm, name).__module__}.{name}" in documented


def test_every_built_in_space_is_listed():
    table = PAGES["docs/reference/search-spaces.md"].partition("\n## ")[0]
    assert [name for name in built_in_spaces() if f"`{name}`" not in table] == []


def test_every_preset_is_listed_with_its_tasks():
    page = PAGES["docs/reference/algorithms.md"].partition("### Variants")[0]
    rows = re.findall(r"^\| ([\w, -]+)(°?)†? \|", page, re.MULTILINE)
    is_for_classes_only = {name: bool(mark) for names, mark in rows for name in names.split(", ")}
    for name, found in PRESETS.items():
        assert is_for_classes_only[name] == ("regression" not in found.tasks), name
