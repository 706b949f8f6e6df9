"""What all commands share: help, a light start, pipes and completion."""

import os
import pty
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from automl_elm.cli import COMMANDS, main, models
from tests.support import run
from tests.table.samples import HEADER, as_csv, orders, save

PROGRAM = str(Path(sys.executable).with_name("automl-elm"))
SEARCH_LIBRARIES = {"mlflow", "onnx", "optuna", "pandas", "rich", "scipy", "sklearn"}


@pytest.mark.parametrize(
    "words",
    [[], *([name] for name in COMMANDS), *(["models", name] for name in models.command.commands)],
)
def test_help_has_examples_that_parse(words):
    examples = re.findall(r"^ {4,}automl-elm (.*)", run(*words, "--help").stdout, re.MULTILINE)
    assert examples
    for example in examples:
        command, arguments = main, shlex.split(example, comments=True)
        while isinstance(command, click.Group):
            command = command.get_command(None, arguments.pop(0))
        command.make_context("example", arguments)


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], SEARCH_LIBRARIES | {"numpy", "polars", "pyarrow", "onnxruntime"}),
        (["predict", "model.onnx", "orders.csv"], SEARCH_LIBRARIES),
    ],
)
def test_a_command_imports_only_what_it_needs(words, unwanted, trained):
    command = [sys.executable, "-X", "importtime", PROGRAM, *words]
    timings = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = set(re.findall(r"\| +(\w+)$", timings, re.MULTILINE))
    assert "click" in imported and not imported & unwanted


def test_a_reader_may_close_the_pipe_early(folder, trained):
    path = save(folder, [HEADER, *orders()[1:] * 100])
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([PROGRAM, "predict", trained, path], **pipes) as process:
        assert process.stdout.readline().startswith(b"prediction,")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_stopped_prediction_leaves_no_file(folder, trained):
    before, command = sorted(folder.iterdir()), [PROGRAM, "predict", trained, "-", "--out", "o.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(as_csv([HEADER, *orders()[1:] * 100]).encode())  # waits for the reader
        process.stdin.flush()
        assert len(list(folder.iterdir())) == len(before) + 1
        process.terminate()
    assert process.returncode and sorted(folder.iterdir()) == before


@pytest.mark.parametrize("no_color", ["", "1"])
def test_progress_on_a_terminal_respects_no_color(no_color):
    code = (
        "from automl_elm.cli.progress import ProgressDisplay\n"
        "with ProgressDisplay(0) as display:\n"
        "    display.begin([], None, 2)\n"
        "    display.advance(1, 'rmse', 0.5)"
    )
    screen, terminal = pty.openpty()
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm-256color"}
    subprocess.run([sys.executable, "-c", code], stderr=terminal, env=environment, check=True)
    shown = os.read(screen, 2**16)
    os.close(screen)
    os.close(terminal)
    assert b"searching" in shown
    assert bool(re.search(rb"\x1b\[3\d[;\d]*m", shown)) == (not no_color)


def test_letters_that_the_output_cannot_encode_are_spelled_out(folder):
    path = save(folder, "体重,y\n" + "1,a\n2,b\n" * 6)
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"\\u4f53" in subprocess.check_output([PROGRAM, "inspect", path], env=environment)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("pre", "plain,predict"),
        ("predict m.onnx rows.csv --ke", "plain,--keep"),
        ("inspect rows.csv --task r", "plain,regression"),
        ("predict mo", "file,mo"),
        ("tune da", "file,da"),
        ("tune d.csv --metric ro", "plain,roc_auc"),
        ("tune d.csv --family k", "plain,kernel"),
        ("tune d.csv --space th", "plain,thorough"),
        ("tune d.csv --space my", "file,my"),
        ("models promote m --metric ma", "plain,mae"),
    ],
)
def test_shell_completion(typed, offered):
    environment = {
        "_AUTOML_ELM_COMPLETE": "bash_complete",
        "COMP_WORDS": f"automl-elm {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert run(env=environment, prog_name="automl-elm").stdout.split() == [offered]


def test_a_mistyped_command_gets_the_nearest():
    result = run("predcit")
    assert result.exit_code == 2 and "Did you mean 'predict'?" in result.stderr
