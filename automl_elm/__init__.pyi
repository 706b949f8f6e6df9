"""What type checkers and editors see of the names that are imported on first use."""

from automl_elm.errors import InputError as InputError
from automl_elm.estimators.auto import AutoELMClassifier as AutoELMClassifier
from automl_elm.estimators.auto import AutoELMRegressor as AutoELMRegressor
from automl_elm.estimators.families import ELMClassifier as ELMClassifier
from automl_elm.estimators.families import ELMRegressor as ELMRegressor
from automl_elm.estimators.families import GrownELMClassifier as GrownELMClassifier
from automl_elm.estimators.families import GrownELMRegressor as GrownELMRegressor
from automl_elm.estimators.families import KernelELMClassifier as KernelELMClassifier
from automl_elm.estimators.families import KernelELMRegressor as KernelELMRegressor
from automl_elm.estimators.families import LogisticELMClassifier as LogisticELMClassifier
from automl_elm.estimators.families import PrunedELMClassifier as PrunedELMClassifier
from automl_elm.estimators.families import PrunedELMRegressor as PrunedELMRegressor
from automl_elm.estimators.families import RobustELMClassifier as RobustELMClassifier
from automl_elm.estimators.families import RobustELMRegressor as RobustELMRegressor
from automl_elm.estimators.families import TwinELMClassifier as TwinELMClassifier
from automl_elm.estimators.families import TwinELMRegressor as TwinELMRegressor
from automl_elm.estimators.presets import from_params as from_params
from automl_elm.estimators.presets import preset as preset
from automl_elm.registry.loading import load as load
from automl_elm.tuning import tune as tune
from automl_elm.updating.job import update as update

__version__: str
