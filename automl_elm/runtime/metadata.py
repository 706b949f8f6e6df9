"""What a model file says about itself: the JSON under the metadata key `automl_elm`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from automl_elm.errors import InputError
from automl_elm.runtime import overlap
from automl_elm.runtime.drift import Profile, summarize
from automl_elm.table.columns.number.percent import scale_of
from automl_elm.table.rows import LabelledRows
from automl_elm.table.schema import Schema

if TYPE_CHECKING:
    from automl_elm.table.dataset import Dataset

METADATA_KEY = "automl_elm"
FORMAT_VERSION = 2


@dataclass(frozen=True)
class ModelInfo:
    """What a model predicts, from which columns, how well, and where it came from.

    Attributes
    ----------
    task : {"classification", "regression"}
        The kind of prediction.
    target : str
        The name of the predicted column.
    classes : list of str
        The labels as training spelled them, in the order of the probabilities. Empty for
        regression.
    integer_labels : bool
        Whether the labels are predicted as integers.
    positive : int or None
        The position in `classes` of the class that F1 is about.
    schema : Schema
        The input `columns`, each with its `name` and `kind`; the `target` and `weight` columns;
        and the `dropped` columns with their reasons.
    reference : dict
        For each column's name, the bins and counts that drift is measured against.
    metric : str
        The metric that the search optimised.
    score : float or None
        The score to expect on new rows.
    score_interval : tuple of float, or None
        Its approximate 95% interval.
    family : str
        The winner's family, or "blend".
    params : dict
        The winner's settings. A blend lists its `members`.
    stores_rows : bool
        Whether the file holds encoded training rows.
    coverage : float or None
        The share of true values that `lower` and `upper` aim to hold.
    provenance : dict
        The hash and size of the training data, the model's name, its MLflow run and the versions
        of libraries.
    update : dict or None
        The `history` of `update`, if the model is updatable.
    """

    task: str
    target: str
    classes: list[str]
    integer_labels: bool
    positive: int | None
    schema: Schema
    reference: dict[str, dict[str, Any]]
    metric: str = ""
    score: float | None = None
    score_interval: tuple[float, float] | None = None
    family: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    stores_rows: bool = False
    coverage: float | None = None
    provenance: dict[str, Any] = field(default_factory=dict)
    update: dict[str, Any] | None = None

    @classmethod
    def describe(
        cls,
        dataset: Dataset,
        level_counts: Mapping[str, Mapping[str, int]] | None = None,
        **rest: Any,
    ) -> ModelInfo:
        """`provenance` gains the data's hashes, number of rows and filter of rows.

        `level_counts` is for a dataset that is a sample, as in `summarize`.
        """
        reference = summarize(dataset, level_counts or {})
        origin = {
            "data_hash": dataset.data_hash,
            "weights_hash": dataset.weights_hash,
            "n_rows": dataset.n_rows,
            "row_filters": [overlap.row_filter(dataset, _profiles(reference))],
        }
        return cls(
            dataset.task,
            dataset.target,
            dataset.classes,
            dataset.integer_labels,
            dataset.positive,
            dataset.schema,
            reference,
            **{**rest, "provenance": origin | rest.get("provenance", {})},
        )

    @property
    def boolean_labels(self) -> bool:
        """Whether the labels are predicted as booleans, as the training frame held them."""
        return bool(self.classes) and self.schema.target.kind == "boolean"

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        return _profiles(self.reference)

    def trained_share(self, rows: LabelledRows) -> float:
        """About what share of these rows equal rows that `tune` or a later `update` learned."""
        tables = [self.provenance, *(self.update or {}).get("history", ())]
        if any(table.get("data_hash") == rows.data_hash for table in tables):
            return 1.0
        filters = self.provenance.get("row_filters", [])
        return round(overlap.trained_share(filters, rows, self.profiles), 2)

    def to_json(self) -> str:
        data = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        data = {"format_version": FORMAT_VERSION, **data, "schema": self.schema.to_dict()}
        return json.dumps(data, separators=(",", ":"), default=lambda number: number.tolist())

    @classmethod
    def from_json(cls, text: str, origin: str = "The model") -> ModelInfo:
        try:
            data = json.loads(text)
            if (version := data["format_version"]) <= FORMAT_VERSION:
                if version == 1:
                    _mark_points(data)
                known = {entry.name: data[entry.name] for entry in fields(cls)}
                known["score_interval"] = data["score_interval"] and tuple(data["score_interval"])
                known["schema"] = Schema.from_dict(data["schema"])
                return cls(**known)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{origin} has damaged metadata ({error!r}). Export or copy it again."
            ) from error
        raise InputError(
            f"{origin} has format {version}, and this automl-elm reads up to {FORMAT_VERSION}. "
            "Upgrade automl-elm."
        )


def _profiles(reference: dict[str, dict[str, Any]]) -> dict[str, Profile]:
    return {name: Profile(**summary) for name, summary in reference.items()}


def _mark_points(data: dict[str, Any]) -> None:
    """Format 1 reads 51% as 51 in every column. Its quantiles show where that fits the numbers."""
    for column in data["schema"]["columns"]:
        edges = data["reference"][column["name"]]["edges"] if column["kind"] == "number" else []
        if scale_of(np.array(edges, float)) == "points":
            column["percent"] = "points"
