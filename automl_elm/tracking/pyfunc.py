"""What `mlflow.pyfunc.load_model` and `mlflow models serve` run. A copy goes with each version.

Every stored version imports `load_pyfunc` from here, so neither name may change.
"""

from dataclasses import replace

import pandas as pd
from mlflow.exceptions import MlflowException

from automl_elm.errors import InputError
from automl_elm.runtime.metadata import ModelInfo
from automl_elm.runtime.model import Model
from automl_elm.table.columns.category import lost_level
from automl_elm.table.schema import Column
from automl_elm.table.words import PANDAS_NULLS, fold


class FrameModel:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._fragile = _fragile_columns(model.info)

    def predict(self, frame: pd.DataFrame, params: object = None) -> pd.DataFrame:
        try:
            return self._model.predict(self._checked(frame))
        except InputError as error:  # MLflow's server then answers 400 with the message
            raise MlflowException.invalid_parameter_value(str(error)) from error

    def get_raw_model(self) -> Model:
        return self._model

    def _checked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """MLflow reads CSV with pandas' defaults, and its callers would never see a notice."""
        frame = frame.copy(deep=False)
        for column in self._fragile:
            cells = frame[column.name].astype(object)
            # That reader leaves none of these, so beside one of them a null is a missing value.
            if any(cell is None for cell in cells) or cells.isin(["", *PANDAS_NULLS]).any():
                frame[column.name] = cells = cells.where(cells.notna(), "")
            if loss := lost_level(column, cells.where(cells.notna(), None).tolist()):
                raise InputError(
                    f"{loss} To MLflow's commands and server, send JSON in which every level is a "
                    'string and a missing one is "". `automl-elm serve` reads CSV as it is spelled.'
                )
        return frame


def load_pyfunc(path: str) -> FrameModel:
    return FrameModel(Model(path))


def _fragile_columns(info: ModelInfo) -> list[Column]:
    """A file of the first release does not list such levels, but its profiles know them."""
    columns = []
    for column in info.schema.columns:
        profile, levels = info.profiles[column.name], column.fragile_levels
        if profile.levels and not levels:
            levels = tuple(w for w in PANDAS_NULLS if profile.rank(fold(w, column.keeps_case)) >= 0)
        if levels:
            columns.append(replace(column, fragile_levels=levels))
    return columns
