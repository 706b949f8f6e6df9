"""The manual's pages, and the code on them."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
_BESIDE_THE_MANUAL = "README.md", "CHANGELOG.md", "examples/README.md", "serving/README.md"
FILES = [*(ROOT / name for name in _BESIDE_THE_MANUAL), *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = {file.relative_to(ROOT).as_posix(): file.read_text("utf-8") for file in FILES}
every_page = pytest.mark.parametrize("page", PAGES)

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def blocks(text):
    """Each block's language and code."""
    assert not re.search("```|~~~", _BLOCK.sub("", text)), "begin a block with ```LANGUAGE alone"
    return _BLOCK.findall(text)


def module_of(code):
    """The file of the source that a Python block belongs in, if its first line names one."""
    found = re.match(r"# (automl_elm/\S+\.py)\n", code)
    return found and found[1]


def shell_lines(code):
    """The commands. One goes on in the lines that are indented under it."""
    return re.findall(r"^ *([^#\s].*(?:\n .*)*)", code.replace("\\\n", ""), re.MULTILINE)
