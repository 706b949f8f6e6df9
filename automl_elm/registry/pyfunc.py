"""What `mlflow.pyfunc.load_model` and `mlflow models serve` run. A copy goes with each version."""

import os
import sys
from functools import partial
from typing import IO, Any

import pandas as pd
from mlflow.exceptions import MlflowException

from automl_elm.errors import InputError
from automl_elm.runtime.bodies import csv_feeds, csv_lines
from automl_elm.runtime.model import Model


class FrameModel:
    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, frame: pd.DataFrame, params: object = None) -> pd.DataFrame:
        return self._model.predict(frame)

    def get_raw_model(self) -> Model:
        return self._model


def load_pyfunc(path: str) -> FrameModel:
    model = Model(path)
    scoring_server: Any = sys.modules.get("mlflow.pyfunc.scoring_server")
    if scoring_server and "__pyfunc_model_path__" in os.environ:
        # This process serves only this model. Its reader would turn the categories `NA` and
        # `1.50` into a gap and 1.5 before we see them, and it has no setting for that.
        scoring_server.parse_csv_input = partial(_read_csv, model)
    return FrameModel(model)


def _read_csv(model: Model, csv_input: IO[str], schema: object = None) -> pd.DataFrame:
    """With numbers and dates settled, so that `predict` has no spelling left to judge."""
    try:
        feeds = csv_feeds(model.info.schema, list(csv_lines(csv_input.read())))
    except InputError as error:
        raise MlflowException.invalid_parameter_value(str(error)) from error
    return pd.DataFrame({column.name: feeds[column.input] for column in model.info.schema.columns})
