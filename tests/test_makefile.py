"""`make` finds the project's Python, whatever `python3` is."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.programs import required

ROOT = Path(__file__).parent.parent


def make_environment(folder, **programs):
    """With a `python3` that is too new, and otherwise only the given shell scripts on PATH."""
    for name in ("Makefile", ".python-version"):
        shutil.copy(ROOT / name, folder)
    (path := folder / "bin").mkdir()
    (path / "cat").symlink_to(required("cat"))
    for name, script in {"python3": "echo Python 3.99.0", **programs}.items():
        (path / name).write_text(f"#!/bin/sh\n{script}\n")
        (path / name).chmod(0o755)
    command, env = [required("make"), ".venv/pyvenv.cfg"], {"PATH": os.fspath(path)}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("manager", ["uv", "pyenv"])
def test_a_version_manager_is_asked(tmp_path, manager):
    python = tmp_path / "python"  # pip takes seconds to unpack, and is not needed here
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@" ${{2:+--without-pip}}\n')
    python.chmod(0o755)
    done = make_environment(tmp_path, **{manager: f'echo "{python}"'})
    assert done.returncode == 0, done.stderr
    version = (ROOT / ".python-version").read_text().strip()
    assert f"version = {version}." in (tmp_path / ".venv" / "pyvenv.cfg").read_text()


def test_without_that_python_one_line_says_what_to_install(tmp_path):
    done = make_environment(tmp_path)
    assert done.returncode
    assert done.stderr.startswith("Install Python 3.")
