"""Scikit-learn estimators over `automl_elm.elm`. Each stands alone on raw arrays."""

from automl_elm.estimators.families import (
    ELMClassifier,
    ELMRegressor,
    KernelELMClassifier,
    KernelELMRegressor,
    PrunedELMClassifier,
    PrunedELMRegressor,
    RobustELMClassifier,
    RobustELMRegressor,
    TwinELMClassifier,
    TwinELMRegressor,
)
from automl_elm.estimators.presets import preset

__all__ = [
    "ELMClassifier",
    "ELMRegressor",
    "KernelELMClassifier",
    "KernelELMRegressor",
    "PrunedELMClassifier",
    "PrunedELMRegressor",
    "RobustELMClassifier",
    "RobustELMRegressor",
    "TwinELMClassifier",
    "TwinELMRegressor",
    "preset",
]
