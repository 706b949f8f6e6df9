"""What `tune` hands back."""

from dataclasses import dataclass, field
from typing import Any

from automl_elm.runtime.model import Model
from automl_elm.search.trial import Trial


@dataclass(frozen=True)
class Summary:
    """The result of a search. `tune --json` prints the same fields, but for `model`.

    Attributes
    ----------
    model_path, report_path : str
        The files written. There is no report with `track=False`.
    task, target, metric : str
        What was optimised.
    score : float
        Expected on new rows, in the metric's own units.
    score_interval : tuple of float
        Holds the true score about 95% of the time.
    test_score : float or None
        On the `test` rows.
    streaming_scores : tuple of float, or None
        Of a large table: before and after the rows beyond the sample were added.
    family : str
        The winner's, or "blend".
    params : dict
        The winner's parameters. A blend has `members`, each with its `share`.
    stores_rows : bool
        Whether training rows can be read back from the file.
    file_bytes : int
        The size of the ONNX file.
    latency_seconds : float or None
        For one row. Measured only under `max_size` or `max_latency`.
    n_trials : int
        With the blend.
    n_rows, n_rows_searched, n_rows_fitted : int
        In the table, in the search, and the fewest that a member of the winner learned from.
    validation : str
        The held-out rows, in words.
    ending : str
        Why the search ended: "time", "trials", "plateau" or "interrupted".
    seconds : float
        How long it all took.
    run_id, model_name : str
        The search's run, and the model's name, in MLflow.
    model_version : int or None
        None if it is not registered.
    leaderboard : list of dict
        The best trial of each family.
    model : Model
        The winner, loaded.
    """

    model_path: str
    report_path: str | None
    task: str
    target: str
    metric: str
    score: float
    score_interval: tuple[float, float]
    test_score: float | None
    streaming_scores: tuple[float, float] | None
    family: str
    params: dict[str, Any]
    stores_rows: bool
    file_bytes: int
    latency_seconds: float | None
    n_trials: int
    n_rows: int
    n_rows_searched: int
    n_rows_fitted: int
    validation: str
    ending: str
    seconds: float
    run_id: str
    model_name: str
    model_version: int | None
    leaderboard: list[dict[str, Any]]
    model: Model = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The fields that JSON can hold."""
        return {name: value for name, value in vars(self).items() if name != "model"}


def best_of_each_family(trials: list[Trial], metric: str) -> list[dict[str, Any]]:
    best: dict[object, Trial] = {}
    finished = (trial for trial in trials if trial.state == "finished")
    for trial in sorted(finished, key=lambda trial: trial.metrics["loss"]):
        best.setdefault(trial.params["family"], trial)
    return [
        {
            "trial": trial.number,
            "model": trial.name,
            **{name: trial.params.get(name) for name in ("family", "L", "activation", "C")},
            **{k: v for k, v in trial.metrics.items() if k in (metric, "accuracy", "r2")},
            "fit_seconds": trial.seconds,
        }
        for trial in best.values()
    ]
