"""The estimators' parameters: which solver they pick, and what each means, written once."""

import inspect
import math
import textwrap
from dataclasses import dataclass, fields
from typing import Any, dataclass_transform

# solver: the start of its estimators' names, and the parameters that pick it. The last match wins.
PICKS: dict[str, tuple[str, dict[str, Any]]] = {
    "ridge": ("", {}),
    "pseudo_inverse": ("", {"C": math.inf}),
    "projected": ("", {"nodes": "projected"}),
    "complex": ("", {"nodes": "complex"}),
    "logistic": ("Logistic", {}),
    "grown": ("Grown", {}),
    "kernel": ("Kernel", {"n_hidden": None}),
    "twin": ("Twin", {}),
    "robust": ("Robust", {}),
    "pruned": ("Pruned", {}),
    "incremental": ("Pruned", {"selection": "incremental"}),
}
KERNEL_NODES = ("nystrom", "reduced")

# name: (type, meaning)
_PARAMETERS = {
    "n_hidden": (
        "int",
        "The number of hidden nodes or kernel centres. A pruned ELM keeps at most so many. For a "
        "kernel ELM, None gives the exact kernel.",
    ),
    "C": (
        "float",
        "The penalty on the output weights is 1/C. `ELMClassifier` and `ELMRegressor` also take "
        "'auto', which chooses C on held-out rows, and `numpy.inf`, the pseudo-inverse.",
    ),
    "nodes": ("str", "The kind of hidden layer. 'rbf', 'nystrom' and 'reduced' have centres."),
    "activation": ("str", "Of additive nodes: 'tanh', 'sigmoid', 'relu', 'sine' or 'gaussian'."),
    "kernel": (
        "str",
        "exp(−γ‖x − z‖ᵖ), where p is 2 for 'gaussian', 1 for 'laplace' and 1.4 for 'stretched'.",
    ),
    "centres": ("str", "'rows' keeps training rows as centres. 'synthetic' draws new points."),
    "scale": ("float", "How fast a node or kernel changes. Try 0.25 to 4."),
    "gamma": ("float", "The kernel's γ itself, in place of `scale`. Not with a learned metric."),
    "cell_rows": ("int", "An exact kernel on more rows is solved in overlapping cells of so many."),
    "direct": ("bool", "The inputs also reach the output layer. `n_hidden=0` is then linear."),
    "metric": (
        "str",
        "'diagonal' learns a scale for each input, and 'full' a linear map, before the hidden "
        "layer. A kernel's C is then relative to the noise that was learned: start at 1.",
    ),
    "metric_steps": ("int", "The metric's gradient steps on 2,000 rows. More rows get more."),
    "metric_rows": ("int", "The rows in each of those steps."),
    "steps": ("int", "Each input is also spread over so many ramps between its quantiles."),
    "max_inputs": ("int", "Keeps only so many inputs, those nearest the target. 0 keeps all."),
    "depth": ("int", "The most inputs that one node combines."),
    "block": ("int", "The nodes that one round adds."),
    "sharpness": ("float", "0 draws ramps as wide as the data, and 1 mostly steps."),
    "loss": (
        "str",
        "For a robust ELM, 'huber' or 'bisquare'. For a twin, 'hinge', 'squared_hinge' or "
        "'squares', and for classes also 'pinball', 'capped', 'correntropy', 'projection', "
        "'parametric' or 'moments'.",
    ),
    "rule": ("str", "Picks the class: 'value', 'distance', 'signed_value' or 'signed_distance'."),
    "push": ("float", "The cost of rows on the wrong side of a plane or bound: the papers' c."),
    "balance": ("bool", "Multiplies `push` by the ratio of a class's rows to the others'."),
    "epsilon": ("float", "The width that the pinball loss ignores, or the shift of a bound."),
    "tau": ("float", "The pinball loss's slope beyond the margin."),
    "nu": ("float", "The share of rows that may violate a learned margin."),
    "cap": ("float", "The residual at which the capped and correntropy losses level off."),
    "margin_mean": ("float", "Rewards a large mean margin."),
    "margin_variance": ("float", "Penalises margins that vary."),
    "smoothness": (
        "float",
        "Penalises a plane that differs between neighbouring rows. Above 0, rows whose label is "
        "−1 count as unlabelled.",
    ),
    "fuzzy": ("bool", "Rows that lie among other classes cost less."),
    "select_inputs": ("bool", "Keeps only the inputs that cross-validation finds useful."),
    "pool": ("int", "The number of nodes to choose from."),
    "selection": (
        "str",
        "Ranks the nodes: 'forward', 'least_angle', 'two_stage', 'as_drawn', 'incremental' or, "
        "for classes, 'chi2'.",
    ),
    "criterion": ("str", "Says how many nodes to keep, such as 'cp', 'press', 'aic' or 'none'."),
    "candidates": ("int", "Fresh nodes that compete for each place, where nodes come one by one."),
    "target_error": ("float", "No node is added once the training RMSE is this low."),
    "tol": ("float", "The solver stops at this relative change."),
    "max_iter": ("int", "The most iterations. Reaching them gives a `ConvergenceWarning`."),
    "standardize": ("bool", "With False, the inputs are only centred."),
    "class_weight": ("dict or 'balanced'", "Multiplies the weight of each class's rows."),
    "calibrate": (
        "bool",
        "Fits the probabilities to the scores of held-out rows. With False they are a plain "
        "softmax, and the published rule decides.",
    ),
    "random_state": ("int or RandomState", "With a seed, a fit repeats in any order of the rows."),
}
_ATTRIBUTES = """
C_ : float
    The C that was used.
n_hidden_ : int
    The number of nodes in the fitted model.
n_iter_ : int
    The most iterations that a solve took."""
_INPUTS = """
n_features_in_ : int
    The number of columns seen in `fit`.
feature_names_in_ : ndarray of str
    Their names, if all are strings.
"""
_CLASSES = "classes_ : ndarray of shape (n_classes,)\n    The labels, in the probabilities' order."
_OUTPUTS = "n_outputs_ : int\n    The number of targets."


@dataclass_transform(eq_default=False)
def estimator[Class: type[Any]](cls: Class) -> Class:
    """Make a dataclass, and append its parameters and attributes to its docstring."""
    dataclass(cls, repr=False, eq=False)
    meanings, attributes = getattr(cls, "_manual", (_PARAMETERS, _ATTRIBUTES))
    lines = [inspect.cleandoc(cls.__doc__ or ""), "", "Parameters", "----------"]
    for field in sorted(fields(cls), key=lambda field: list(meanings).index(field.name)):
        kind, meaning = meanings[field.name]
        lines.append(f"{field.name} : {kind}, default={field.default!r}")
        if field.name == "nodes":
            meaning += f" One of {', '.join(map(repr, cls._choices['nodes']))}."
        lines.append(textwrap.indent(textwrap.fill(meaning, 84), "    "))
    own = _CLASSES if hasattr(cls, "predict_proba") else _OUTPUTS
    cls.__doc__ = "\n".join([*lines, "", "Attributes", "----------", own + attributes + _INPUTS])
    return cls
