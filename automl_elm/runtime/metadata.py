"""What a model file says about itself: the JSON under the metadata key `automl_elm`."""

import json
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from automl_elm.errors import InputError
from automl_elm.runtime.drift import summarize
from automl_elm.table.schema import Schema

if TYPE_CHECKING:
    from automl_elm.table.dataset import Dataset

METADATA_KEY = "automl_elm"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class ModelInfo:
    task: str
    target: str
    classes: list[str]  # in the order of the probabilities
    integer_labels: bool
    positive: int | None  # a position in `classes`
    schema: Schema
    reference: dict[str, dict[str, Any]]  # by column name: what drift is measured against
    metric: str = ""
    score: float | None = None
    score_interval: tuple[float, float] | None = None
    family: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    stores_rows: bool = False
    coverage: float | None = None  # that `lower` and `upper` aim at
    provenance: dict[str, Any] = field(default_factory=dict)
    update: dict[str, Any] | None = None

    @classmethod
    def describe(cls, dataset: "Dataset", **rest: Any) -> "ModelInfo":
        """`provenance` gains the data's hash and number of rows."""
        origin = {"data_hash": dataset.data_hash, "n_rows": dataset.n_rows}
        return cls(
            dataset.task,
            dataset.target,
            dataset.classes,
            dataset.integer_labels,
            dataset.positive,
            dataset.schema,
            summarize(dataset),
            **{**rest, "provenance": origin | rest.get("provenance", {})},
        )

    def was_trained_on(self, data_hash: str) -> bool:
        """Whether `tune` or a later `update` saw the very table that has this hash."""
        tables = [self.provenance, *(self.update or {}).get("history", ())]
        return any(table.get("data_hash") == data_hash for table in tables)

    def to_json(self) -> str:
        data = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        data = {"format_version": FORMAT_VERSION, **data, "schema": self.schema.to_dict()}
        return json.dumps(data, separators=(",", ":"), default=lambda number: number.tolist())

    @classmethod
    def from_json(cls, text: str, origin: str = "The model") -> "ModelInfo":
        try:
            data = json.loads(text)
            if (version := data["format_version"]) <= FORMAT_VERSION:
                known = {entry.name: data[entry.name] for entry in fields(cls)}
                interval = known["score_interval"] and tuple(known["score_interval"])
                schema = Schema.from_dict(known["schema"])
                return cls(**known | {"schema": schema, "score_interval": interval})
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{origin} has damaged metadata ({error!r}). Export or copy it again."
            ) from error
        raise InputError(
            f"{origin} has format {version}, and this automl-elm reads up to {FORMAT_VERSION}. "
            "Upgrade automl-elm."
        )
