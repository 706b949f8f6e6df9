"""`automl-elm ui`, and its links in a real browser."""

import re
import socket
import subprocess
import sys

import psutil
import pytest
from click.testing import CliRunner

from automl_elm.cli import main
from tests.programs import chromium, text_with
from tests.tracking.models import penguin_model
from tests.tracking.stores import recording, trial


def search(experiment, numbers):
    with recording(experiment) as logged:
        for number in numbers:
            logged.log_trial(*trial(number))
        logged.register(penguin_model(), {}, {"report.html": b"<h1>The report</h1>"}, True)
    return logged.run_id


def ui(*arguments):
    return CliRunner().invoke(main, ["ui", *map(str, arguments)], catch_exceptions=False)


def test_the_links_show_the_latest_search_in_a_browser(monkeypatch):
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    search("e", [0])
    search("e", [1, 2, 3])
    command = [sys.executable, "-c", "from automl_elm.cli import main; main()", "ui", "--port", "0"]
    with chromium() as browser, psutil.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            lines = [child.stdout.readline().strip() for _ in range(8)]
            links = dict(zip(lines[::2], lines[1::2], strict=True))
            servers = child.children(recursive=True)
            assert 0 < len(servers) <= 3
            assert {p.environ()["MLFLOW_DISABLE_TELEMETRY"] for p in servers} == {"true"}

            browser.get(links["Leaderboard:"])
            shown = text_with(browser, "001 elm", "log_loss", "0.47", "activation", "tanh")
            assert re.findall(r"(\d+) elm-dense", shown) == ["003", "002", "001"]
            browser.get(links["Best trials:"])
            text_with(browser, "Comparing 3 Runs", "Parallel Coordinates")
            browser.get(links["Report:"])
            text_with(browser, "report.html", "Path:")
            asked = browser.execute_script("return performance.getEntriesByType('resource')")
            assert all(entry["name"].startswith(links["MLflow:"]) for entry in asked)
        finally:
            child.terminate()
    assert child.returncode == 0
    assert not [p for p in servers if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_with_a_tracking_server_the_links_lead_there(server, name, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    first, second = search(name, [0]), search(name, [1, 2])
    latest, chosen = ui("--experiment", name).stdout, ui("--run", first).stdout
    assert latest.count(f"  {server}") == 4 and second in latest
    assert first in chosen and "Best trials" not in chosen


def test_without_a_store_there_is_nothing_to_show(no_store):
    result = ui()
    assert result.exit_code == 2 and "no MLflow store" in result.stderr


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--experiment", "chrun", "Did you mean 'churn'"),
        ("--run", "0" * 32, "no run"),
        ("--port", None, "is taken"),
    ],
)
def test_a_wrong_option_is_refused(option, value, words):
    search("churn", [0])
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = ui(option, value or taken.getsockname()[1])
    assert result.exit_code == 2 and words in result.stderr
