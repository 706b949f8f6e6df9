"""automl-elm serve"""

import os
import threading
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import click

from automl_elm.cli.output import notify, say
from automl_elm.cli.table_options import FILE
from automl_elm.errors import InputError

_EXTRA = ("starlette", "uvicorn", "orjson", "prometheus_client")


@click.command("serve")
@click.argument("model", type=FILE)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 for any."
)
@click.option("--no-auth", is_flag=True, help="Answer anyone who can reach the port, with no key.")
@click.option(
    "--max-rows", type=click.IntRange(1), default=10_000, show_default=True, help="In a request."
)
@click.option(
    "--max-body-mb", type=click.IntRange(1), default=10, show_default=True, help="Of a request."
)
@click.option(
    "--poll",
    type=click.FloatRange(0.05, 86_400),
    default=2,
    show_default=True,
    metavar="SECONDS",
    help="Between looks at the alias.",
)
def command(
    model: str, host: str, port: int, no_auth: bool, max_rows: int, max_body_mb: int, poll: float
) -> None:
    """Answer predictions over HTTP, in MLflow's formats.

    MODEL is an .onnx file or models:/NAME@ALIAS, which is followed through promotions. With a key
    in AUTOML_ELM_API_KEY, callers must send it; an address beyond loopback needs one.

    \b
    Examples:
      automl-elm serve penguins-species-v1.onnx
      automl-elm serve models:/penguins-species@champion
    """
    if missing := [name for name in _EXTRA if not find_spec(name)]:
        raise InputError(
            f"`serve` needs {', '.join(missing)}. In the folder of the automl-elm project, "
            'run: pip install ".[serve]"'
        )
    if not poll > 0:
        raise InputError("--poll must be a number of seconds.")
    from automl_elm.registry.loading import resolve
    from automl_elm.registry.names import check_prefix, is_address
    from automl_elm.server.access import KEY_VARIABLE, Access
    from automl_elm.server.app import App
    from automl_elm.server.limits import Limits
    from automl_elm.server.live import Follower, Live, Served
    from automl_elm.server.running import serve

    access = Access(os.environ.get(KEY_VARIABLE), no_auth)
    with access.listen(host, port) as listener:
        if is_address(model):
            live: Live = (follower := Follower(partial(resolve, model), notify))
            threading.Thread(target=follower.follow, args=[poll], daemon=True).start()
        else:
            check_prefix(model)
            live = Live(Served.of_file(Path(model)))
        app = App(live, access, Limits(max_body_mb * 10**6, max_rows), notify)
        serve(app, listener, lambda address: say(f"Serving {live.current} at {address}"))
