"""Published algorithms by name. Each is a map, a solver and a rule, so a name is a row here."""

from dataclasses import dataclass
from typing import Any

from automl_elm.elm.solvers.table import BOTH_TASKS, CLASSES


@dataclass(frozen=True)
class Preset:
    family: str
    params: dict[str, Any]  # by their flat names
    tasks: tuple[str, ...]


def _row(family: str, solver: str, tasks: tuple[str, ...] = BOTH_TASKS, **params: Any) -> Preset:
    return Preset(family, {"solver": solver, **params}, tasks)


def _twin(loss: str, layer: dict[str, Any], rule: str, **params: Any) -> Preset:
    """Twin regression has a hinge, a squared hinge and a least-squares form, with no extras."""
    is_plain = loss in ("hinge", "squared_hinge", "squares") and not params
    params = {**layer, "plane_loss": loss, "rule": rule, **params}
    return _row("twin", "twin", BOTH_TASKS if is_plain else CLASSES, **params)


_NODES: dict[str, Any] = {"map": "additive", "activation": "tanh", "L": 200}
_LINKED: dict[str, Any] = {**_NODES, "direct": True}
_KERNEL: dict[str, Any] = {"map": "nystrom", "activation": "gaussian", "L": 300, "C": 10.0}
_POOL: dict[str, Any] = {"L": 200, "pool": 400, "C": 10.0}

PRESETS = {
    "ELM": _row("elm", "pseudo_inverse", activation="sigmoid", L=40),
    "RELM": _row("elm", "ridge", **_NODES),
    "WELM": _row("elm", "weighted", CLASSES, **_NODES),
    "RVFL": _row("elm", "ridge", **_LINKED),
    "KELM": _row("kernel", "kernel", activation="gaussian", L=4000, C=10.0),
    "RKELM": _row("kernel", "ridge", map="reduced", activation="gaussian", L=300, C=10.0),
    "OS-ELM": _row("elm", "ridge", activation="sigmoid", L=200, C=10.0),
    "I-ELM": _row("pruned", "incremental", L=1000, candidates=1),
    "EI-ELM": _row("pruned", "incremental", L=300, candidates=10),
    "EM-ELM": _row("pruned", "pruned", L=200, C=10.0, selection="as_drawn", criterion="press"),
    "EELM": _row("elm", "projected", L=20, C=1.0),
    "P-ELM": _row("pruned", "pruned", CLASSES, **_POOL, selection="chi2", criterion="aic"),
    "OP-ELM": _row("pruned", "pruned", **_POOL, selection="least_angle", criterion="press"),
    "CS-ELM": _row("pruned", "pruned", **_POOL, selection="forward", criterion="cp"),
    "TS-ELM": _row(
        "pruned", "pruned", L=80, C=10.0, selection="two_stage", candidates=10, criterion="fpe"
    ),
    "RBELM": _row("robust", "robust", **_NODES, robust_loss="bisquare"),
    "C-ELM": _row("elm", "complex", L=100, C=1.0),
    "TWSVM": _twin("hinge", _KERNEL, "distance"),
    "LSTSVM": _twin("squares", _KERNEL, "distance"),
    "IFTSVM": _twin("hinge", _KERNEL, "distance", fuzzy=True),
    "nu-PTSVM": _twin("projection", _KERNEL, "distance"),
    "ELSTSVM": _twin("squares", _LINKED, "distance", plane_nodes=True, L=40),
    "TELM": _twin("hinge", _NODES, "value"),
    "LSTELM": _twin("squares", _NODES, "value"),
    "FRTELM": _twin("capped", _NODES, "signed_distance", balance=True),
    "ULTELMC": _twin("squared_hinge", _NODES, "value"),
    "TRVFL": _twin("hinge", _LINKED, "distance"),
    "ULTRVFLC": _twin("squared_hinge", _LINKED, "distance"),
    "GLTRVFL": _twin("squared_hinge", _LINKED, "distance"),
    "SPTELM": _twin("pinball", _NODES, "value"),
    "TMPELM": _twin("moments", _NODES, "value", C=100.0),
    "Lap-TPMELM": _twin("parametric", _NODES, "signed_distance", smoothness=1.0, C=10.0),
    "RCTSVM": _twin("correntropy", _KERNEL, "distance"),
    "ALD-TSVM": _twin("hinge", _KERNEL, "distance", margin_mean=0.1, margin_variance=0.1),
    "FSTBSVM": _twin("hinge", _KERNEL, "distance", select_inputs=True),
}
