"""A table that cannot be used gives exit status 2, the cause and the fix."""

import polars as pl
import pytest

from tests.support import run
from tests.table.samples import save

GOOD = "size,kind\n" + "1,x\n2,y\n" * 10


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", [], "is empty"),
        ("\n \n", [], "is empty"),
        ("a,b\n", [], "has a header but no rows"),
        ("a,b\n1,x\n2,y\n", [], "Pass at least 10"),
        ("a,b\n" + "1,x\n2,x\n" * 10, [], "only one class, 'x'"),
        ("a\n" + "1\n2\n" * 10, [], "has one column"),
        ("a,b\n" + "1,x\n1,y\n" * 10, [], "no column to learn from: dropped 'a' (constant)"),
        ('[{"a": 1, "b": 2}]', [], "holds JSON or markup"),
        (b"\x89PNG\r\n\x1a\n\0\0", [], "not UTF-8"),
        (GOOD, ["--target", "knid"], "no column 'knid' for --target. Did you mean 'kind'?"),
        (GOOD, ["--drop", "other"], "Choose from 'size', 'kind'"),
        (GOOD, ["--type", "size=numeric"], "Did you mean 'number'?"),
        (GOOD, ["--type", "size"], "COLUMN=TYPE"),
        (GOOD, ["--encoding", "utf-99"], "is unknown"),
        (GOOD, ["--encoding", "base64"], "is unknown"),
        (GOOD, ["--separator", "::"], "must be one ASCII sign"),
        (GOOD, ["--target", "size", "--target", "kind"], "--target takes one value"),
        (GOOD, ["--header", "0", "--header", "1"], "--header takes one value"),
        (GOOD, ["--header", "99"], "no names on line 99"),
    ],
)
def test_bad_input(content, options, message, tmp_path):
    result = run("inspect", save(tmp_path, content), *options)
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_excel])
@pytest.mark.parametrize("kept", [slice(200), slice(-30)])
def test_a_file_that_is_cut_off(write, kept, tmp_path):
    write(pl.read_csv(GOOD.encode()), tmp_path / "t.xlsx")
    result = run("inspect", save(tmp_path, (tmp_path / "t.xlsx").read_bytes()[kept]))
    assert result.exit_code == 2
    assert "cannot be read" in result.stderr and "copy it again" in result.stderr


@pytest.mark.parametrize("name", ["absent.csv", "."])
def test_a_path_that_is_no_file(name, tmp_path):
    result = run("inspect", tmp_path / name)
    assert result.exit_code == 2
    assert f"Cannot read {tmp_path / name}" in result.stderr


def test_a_tables_text_cannot_steer_the_terminal(tmp_path):
    path = save(tmp_path, "\x1b[2Jname,\x1b]0;same\x07,y\n" + "\x1b[31m,1,a\n\u202eb,1,b\n" * 10)
    result = run("inspect", path, color=True)
    assert "\\x1b[2Jname" in result.stdout
    assert not {"\x1b", "\x07", "\u202e"} & set(result.stdout + result.stderr)
