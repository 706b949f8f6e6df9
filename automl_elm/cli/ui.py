"""automl-elm ui"""

import signal
from contextlib import suppress

import click

from automl_elm.cli.output import notify, say


@click.command("ui")
@click.option("--experiment", metavar="NAME", help="Link to this experiment's latest search.")
@click.option("--run", metavar="ID", help="Link to the search with this run id.")
@click.option("--port", type=click.IntRange(0, 65535), help="[default: 5000, or a free one]")
def command(experiment: str | None, run: str | None, port: int | None) -> None:
    """Browse the trials and models in MLflow's UI.

    Starts the UI on this machine only, and prints links to the latest search. If
    MLFLOW_TRACKING_URI names a server, the links lead there and nothing is started.

    \b
    Examples:
      automl-elm ui
      automl-elm ui --experiment churn --port 5001
    """
    from automl_elm.metrics import METRICS
    from automl_elm.tracking.helper import ask
    from automl_elm.tracking.location import Store
    from automl_elm.tracking.ui import running_ui

    store = Store.current()
    pages = ask("automl_elm.tracking.client.ui_links:pages", experiment, run, list(METRICS))
    links = {"MLflow": ""} | pages
    if store.is_server:
        _say_links(str(store).rstrip("/"), links)
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the UI ends with us
    with suppress(KeyboardInterrupt), running_ui(store, port) as (address, server):
        _say_links(address, links)
        notify("Ctrl-C stops it.")
        raise SystemExit(server.wait())


def _say_links(address: str, links: dict[str, str]) -> None:
    for title, page in links.items():
        say(f"{title}:")
        say(f"  {page if page.startswith('file:') else address + page}")
