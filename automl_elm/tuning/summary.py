"""What `tune` hands back."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from automl_elm.runtime.model import Model
from automl_elm.search.record import TrialRecord


@dataclass(frozen=True)
class Summary:
    model_path: str
    report_path: str | None  # None with track=False
    task: str
    target: str
    metric: str
    score: float  # expected on new rows, in the metric's own units
    score_interval: tuple[float, float]  # approximately 95%
    test_score: float | None
    streaming_scores: tuple[float, float] | None  # before and after the rows beyond a sample
    family: str  # or "blend"
    params: dict[str, Any]
    stores_rows: bool
    file_bytes: int
    latency_seconds: float | None  # measured if a limit was set
    n_trials: int
    n_rows: int
    n_rows_searched: int  # fewer if the table did not fit in memory
    n_rows_fitted: int  # the fewest that a member of the winner learned from
    validation: str
    ending: str  # time, trials, plateau or interrupted
    seconds: float
    run_id: str
    model_name: str
    model_version: int | None  # None if the tracking store had gone away
    leaderboard: list[dict[str, Any]]  # the best trial of each family

    @cached_property
    def model(self) -> Model:
        return Model(self.model_path)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def leaderboard(records: list[TrialRecord], metric: str) -> list[dict[str, Any]]:
    best: dict[object, TrialRecord] = {}
    finished = (record for record in records if record.state == "finished")
    for record in sorted(finished, key=lambda record: record.metrics["loss"]):
        best.setdefault(record.params["family"], record)
    return [
        {
            "trial": record.number,
            "model": record.name,
            **{name: record.params.get(name) for name in ("family", "L", "activation", "C")},
            **{
                k: v
                for k, v in record.metrics.items()
                if k in (metric, "accuracy", "r2", "fit_seconds")
            },
        }
        for record in best.values()
    ]
