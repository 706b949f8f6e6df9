"""What the manual says, against the product."""

import re

import click

from automl_elm.cli import main
from automl_elm.elm.presets import PRESETS
from automl_elm.search.space.loading import built_in_spaces
from tests.docs.pages import PAGES, ROOT, every_page


def commands(group=main):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from commands(command) if isinstance(command, click.Group) else [command]


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.stat().st_size, path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in titles]


def test_every_option_is_in_the_manual():
    manual = "".join(PAGES.values())
    options = [param for command in commands() for param in command.params]
    named = [[*o.opts, *o.secondary_opts] for o in options if isinstance(o, click.Option)]
    assert [names for names in named if not any(name in manual for name in names)] == []


def test_every_built_in_space_is_listed():
    table = PAGES["docs/search-spaces.md"].partition("\n## ")[0]
    assert [name for name in built_in_spaces() if f"`{name}`" not in table] == []


def test_every_preset_is_listed_with_its_tasks():
    page = PAGES["docs/algorithms.md"].partition("### Variants")[0]
    rows = re.findall(r"^\| ([\w, -]+)(°?)†? \|", page, re.MULTILINE)
    is_for_classes_only = {name: bool(mark) for names, mark in rows for name in names.split(", ")}
    for name, found in PRESETS.items():
        assert is_for_classes_only[name] == ("regression" not in found.tasks), name
