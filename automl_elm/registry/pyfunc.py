"""What `mlflow.pyfunc.load_model` and `mlflow models serve` run. A copy goes with each version."""

import pandas as pd
from mlflow.exceptions import MlflowException

from automl_elm.errors import InputError
from automl_elm.runtime.model import Model


class FrameModel:
    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, frame: pd.DataFrame, params: object = None) -> pd.DataFrame:
        try:
            return self._model.predict(frame)
        except InputError as error:  # MLflow's server then answers 400 with the message
            raise MlflowException.invalid_parameter_value(str(error)) from error

    def get_raw_model(self) -> Model:
        return self._model


def load_pyfunc(path: str) -> FrameModel:
    return FrameModel(Model(path))
