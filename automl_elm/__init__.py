"""AutoML for tables with Extreme Learning Machines."""

import importlib
import os
from typing import Any

__version__ = "0.1.0"

# ONNX Runtime reads this when it is imported. Processes that we start inherit it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Imported on first use, so that `predict` does not pay for the libraries of `tune`.
_HOMES = {
    "InputError": "errors",
    "tune": "tuning",
    "update": "updating.job",
    "load": "registry.loading",
    "preset": "estimators.presets",
    "from_params": "estimators.presets",
    "LogisticELMClassifier": "estimators.families",
    **{
        f"{family}ELM{role}": "estimators.auto" if family == "Auto" else "estimators.families"
        for family in ("", "Grown", "Kernel", "Twin", "Robust", "Pruned", "Auto")
        for role in ("Classifier", "Regressor")
    },
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
