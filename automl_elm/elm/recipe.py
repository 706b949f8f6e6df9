"""Everything that decides a fit, composed of the parameters of each part.

Search spaces, estimators and records name them flat: `Recipe.of({"solver": "grown", "depth": 4})`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any

from automl_elm.elm.features.metric_learning import MetricParams
from automl_elm.elm.features.piecewise_linear import PiecewiseLinearParams
from automl_elm.elm.features.screening import ScreeningParams
from automl_elm.elm.features.target_encoding import TargetEncodingParams
from automl_elm.elm.job import FeatureStep
from automl_elm.elm.layers.maps import LayerParams
from automl_elm.elm.parameters import NonNegativeInt, Positive, parameters_of
from automl_elm.elm.solvers.table import SOLVERS

FEATURE_STEPS = {
    "level_means": TargetEncodingParams,
    "max_inputs": ScreeningParams,
    "steps": PiecewiseLinearParams,
    "metric": MetricParams,
}
"""In the order in which they run, each by the parameter that turns it on."""


@dataclass(frozen=True)
class Recipe[Params = Any]:
    features: tuple[FeatureStep, ...]
    layer: LayerParams
    solver_params: Params  # of the type that the solver's row names
    solver: Annotated[str, SOLVERS] = "ridge"
    C: Positive = 1.0  # the penalty is 1/C
    seed: NonNegativeInt = 0

    @staticmethod
    def of(params: Mapping[str, Any]) -> Recipe:
        """What is left out takes its default. What no part of this fit reads is dropped."""
        if unknown := params.keys() - PARAMETERS.keys():
            raise TypeError(f"unknown parameters: {sorted(unknown)}")

        def own(owner: Any) -> dict[str, Any]:
            return {each.name: params[each.name] for each in fields(owner) if each.name in params}

        solver_params = SOLVERS[params.get("solver", Recipe.solver)].params
        changed = {name for name, value in params.items() if value != DEFAULTS[name]}
        return Recipe(
            tuple(step(**own(step)) for name, step in FEATURE_STEPS.items() if name in changed),
            LayerParams(**own(LayerParams)),
            solver_params(**own(solver_params)),
            **own(Recipe),
        )

    def param(self, name: str) -> Any:
        """By its flat name."""
        return self._flat().get(name, DEFAULTS[name])

    def changed(self, **params: Any) -> Recipe:
        return Recipe.of(self._flat() | params)

    def _flat(self) -> dict[str, Any]:
        parts = (self, *self.features, self.layer, self.solver_params)
        return {k: v for part in parts for k, v in vars(part).items() if k in PARAMETERS}

    @property
    def changes_inputs(self) -> bool:
        """Such a step may see labels."""
        return bool(self.features)

    @property
    def has_kernel(self) -> bool:
        """Whether `activation` names a kernel."""
        return SOLVERS[self.solver].sized_by_rows or self.layer.map in ("reduced", "nystrom")

    @property
    def has_centres(self) -> bool:
        return self.has_kernel or self.layer.has_centres

    @property
    def stores_rows(self) -> bool:
        """Whether the model would hold encoded training rows."""
        return (self.has_centres or self.solver == "projected") and self.layer.centres == "rows"


_SOLVER_PARAMS = [row.params for row in SOLVERS.values()]
PARAMETERS = {
    name: parameter
    for owner in (Recipe, *FEATURE_STEPS.values(), LayerParams, *_SOLVER_PARAMS)
    for name, parameter in parameters_of(owner).items()
}
"""Every flat name."""

DEFAULTS = {name: parameter.default for name, parameter in PARAMETERS.items()}
