"""The package as pip installs it, run from outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import PENGUINS

ROOT = Path(__file__).parent.parent
SHIPPED = ("automl_elm", "search_spaces", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    for name in SHIPPED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    git = "git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
        run(*git, *arguments)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_tune_runs_and_finds_its_spaces(tmp_path, tmp_path_factory, source):
    site, origin = tmp_path / "site", source(tmp_path_factory.mktemp("source"))
    options = "--no-deps", "--no-index", "--no-build-isolation", "--target", site
    run(sys.executable, "-m", "pip", "install", *options, origin)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = (
        "from automl_elm.search.space.loading import built_in_spaces as s; print(s()['default'])"
    )
    assert run(sys.executable, "-c", where, **outside).startswith(str(site))
    assert (site / "automl_elm" / "py.typed").exists()
    arguments = "tune", PENGUINS, "--trials", "1", "--jobs", "1", "--json"
    summary = json.loads(run(site / "bin" / "automl-elm", *arguments, **outside))
    assert (tmp_path / summary["model_path"]).exists()
