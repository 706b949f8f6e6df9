"""Where results go: descriptors, full disks, and files that must not be replaced."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from automl_elm.errors import InputError
from automl_elm.registry.delivery import deliver
from automl_elm.registry.registration import register
from tests.support import run
from tests.table.samples import orders, save

pytestmark = pytest.mark.usefixtures("trained")
PROGRAM = str(Path(sys.executable).with_name("automl-elm"))
PREDICT = ["predict", "model.onnx", "orders.csv"]


@pytest.mark.parametrize(("mode", "out"), [("ab", "/dev/stdout"), ("wb", "link")])
def test_standard_output_by_name_keeps_what_else_the_file_gets(mode, out):
    Path("link").symlink_to("/dev/stdout")
    with Path("log.txt").open(mode, buffering=0) as log:
        log.write(b"before\n")
        subprocess.run([PROGRAM, *PREDICT, "--out", out], stdout=log, check=True)
        log.write(b"after\n")
    assert Path("log.txt").read_text() == f"before\n{run(*PREDICT).stdout}after\n"


def test_a_pipe_from_the_shell_gets_all_rows_or_none(folder, monkeypatch):
    monkeypatch.setattr("automl_elm.table.io.streams.PIECE", 1_000)
    rows = orders()
    bad = save(folder, [*rows, [*rows[1][:3], "cheap", *rows[1][4:]]])
    reader, writer = os.pipe()
    results = [run(*PREDICT[:2], data, "--out", f"/dev/fd/{writer}") for data in (bad, PREDICT[2])]
    os.close(writer)
    with os.fdopen(reader) as received:
        assert received.read() == run(*PREDICT).stdout
    assert [result.exit_code for result in results] == [2, 0]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("words", [PREDICT, ["inspect", "orders.csv"], ["--help"]])
def test_a_full_disk_is_one_line(words):
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run([PROGRAM, *words], stdout=full, stderr=subprocess.PIPE, text=True)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2 and "No space left" in line


@pytest.mark.parametrize(
    "words",
    [
        PREDICT,
        ["tune", "orders.csv", "--jobs", 1],
        ["update", "model.onnx", "orders.csv"],
        ["models", "export", "m"],
    ],
)
def test_no_command_replaces_the_store(words, trained, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///records")
    register(trained.read_bytes(), "m")
    for out in "records", "mlflow.db":
        result = run(*words, "--out", out)
        assert result.exit_code == 2 and "names a database" in result.stderr
    assert run("predict", "models:/m/1", "orders.csv").exit_code == 0


def test_nor_a_store_that_appeared_during_the_work():
    Path("records").write_bytes(b"SQLite format 3\0")
    with pytest.raises(InputError, match="names a database"):
        deliver(b"model", "m", "records", lambda: 1)


@pytest.mark.parametrize("out", [[], ["--out", "/dev/stdout"]])
def test_escapes_reach_a_pipe_but_not_a_terminal(folder, out):
    header, first, *_ = orders()
    path = save(folder, [[*header, "re\x1b[2Jmark"], [*first, "\x1b]0;title\x07"]])
    command = [PROGRAM, "predict", "model.onnx", path, "--keep", "re\x1b[2Jmark", *out]
    assert subprocess.check_output(command).count(b"\x1b") == 2
    screen, terminal = os.openpty()
    subprocess.run(command, stdout=terminal, check=True)
    shown = os.read(screen, 2**16)
    os.close(screen)
    os.close(terminal)
    assert b"\x1b" not in shown and rb"\x1b]0;title\x07" in shown
