"""Links into MLflow's UI that open on the right view."""

import json

from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from automl_elm.errors import InputError, suggest
from automl_elm.tracking import tags
from automl_elm.tracking.client import NOT_FOUND, Client, every_page, ignoring
from automl_elm.tracking.location import Store, ui_page

_COMPARED_TRIALS = 10


def pages(
    store: Store, experiment: str | None, run_id: str | None, metrics: list[str]
) -> dict[str, str]:
    """The pages of a search, by default the latest, as what follows the UI's address."""
    client = Client(store)
    search = _search(client, run_id) if run_id else _latest_search(client, experiment)
    if search is None:
        return {}
    experiment_id, run_id = search.info.experiment_id, search.info.run_id
    trials = f"tags.`{tags.PARENT}` = '{run_id}'"
    best = client.search_runs(
        [experiment_id],
        # A blend has no L, activation or C, and MLflow would draw it at their maxima.
        f"{trials} and attributes.status = 'FINISHED' and params.family != 'blend'",
        max_results=_COMPARED_TRIALS,
        order_by=["metrics.loss ASC"],
    )
    order = {"searchFilter": trials, "orderByKey": "metrics.`loss`", "orderByAsc": True}
    view = _saved_view(client, search, order, _columns(best, metrics))
    runs = f"experiments/{experiment_id}/runs"
    found = {"Leaderboard": ui_page(runs, **view)}
    if len(best) > 1:
        found["Best trials"] = ui_page(
            "compare-runs",
            runs=json.dumps([run.info.run_id for run in best], separators=(",", ":")),
            experiments=json.dumps([experiment_id]),
        )
    if moved := store.moved(search.info.artifact_uri):  # the UI would look in the former folder
        return found | {"Report": (moved / "report.html").as_uri()}
    return found | {"Report": ui_page(f"{runs}/{run_id}/artifacts/report.html")}


def _saved_view(
    client: Client, search: Run, order: dict[str, object], columns: list[str]
) -> dict[str, str]:
    """The query of a link. It can choose columns only through a view, which is a tag."""
    key, view = f"leaderboard-{search.info.run_id}", order | {"selectedColumns": columns}
    try:
        client.set_experiment_tag(
            search.info.experiment_id, f"mlflow.sharedViewState.{key}", json.dumps(view)
        )
    except MlflowException:  # a user who may only read
        return {name: str(value) for name, value in order.items()} | {"orderByAsc": "true"}
    return {"viewStateShareKey": key}


def _columns(best: list[Run], known: list[str]) -> list[str]:
    scores = [name for name in known if any(name in run.data.metrics for run in best)]
    metrics = [f"metrics.`{name}`" for name in scores]
    return metrics + [f"params.`{key}`" for key in ("family", "L", "activation", "C")]


def _search(client: Client, run_id: str) -> Run:
    with ignoring(*NOT_FOUND):
        return client.get_run(run_id)
    raise InputError(f"There is no run {run_id!r}. Leave out --run for the latest.")


def _latest_search(client: Client, experiment: str | None) -> Run | None:
    known = {found.name: found.experiment_id for found in every_page(client.search_experiments)}
    if experiment is not None and experiment not in known:
        raise InputError(f"There is no experiment {experiment!r}. {suggest(experiment, known)}")
    ids = [known[experiment]] if experiment else list(known.values())
    for trial in client.search_runs(ids, f"tags.`{tags.TRIAL}` != ''", max_results=1):
        return client.get_run(trial.data.tags[tags.PARENT])
    return None
