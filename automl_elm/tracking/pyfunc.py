"""What `mlflow.pyfunc.load_model` and `mlflow models serve` run. A copy goes with each version."""

import os
import sys
from typing import IO, Any

import pandas as pd
from mlflow.exceptions import MlflowException

from automl_elm.runtime.model import Model
from automl_elm.table.schema import distinct_names


class FrameModel:
    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, frame: pd.DataFrame, params: object = None) -> pd.DataFrame:
        return self._model.predict(frame)

    def get_raw_model(self) -> Model:
        return self._model


def load_pyfunc(path: str) -> FrameModel:
    scoring_server: Any = sys.modules.get("mlflow.pyfunc.scoring_server")
    if scoring_server and "__pyfunc_model_path__" in os.environ:
        # This process serves only this model. Its reader would turn the categories `NA` and
        # `1.50` into a gap and 1.5 before we see them, and it has no setting for that.
        scoring_server.parse_csv_input = _csv_as_text
    return FrameModel(Model(path))


def _csv_as_text(csv_input: IO[str], schema: object = None) -> pd.DataFrame:
    try:
        cells = pd.read_csv(csv_input, header=None, dtype=str, keep_default_na=False)
    except ValueError as error:
        raise MlflowException.invalid_parameter_value(f"The body is not CSV: {error}") from error
    return cells[1:].set_axis(distinct_names(cells.iloc[0]), axis="columns")
