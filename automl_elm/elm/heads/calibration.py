"""Class scores to probabilities: softmax(Σ aⱼ·featureⱼ(score) + offsets), with every aⱼ ≥ 0.

Fit it on held-out scores; training scores are overconfident.
"""

from dataclasses import dataclass

import numpy as np

from automl_elm.elm.solvers.logistic import log_softmax, per_class
from automl_elm.onnx import Value, concat

# For each kind of score, the sharpness of the bends that join the score itself as features. A
# least-squares score estimates 2p − 1, so its logit bends like a logarithm as it nears −1.
FEATURES: dict[str, tuple[float, ...]] = {"targets": (3.0, 15.0), "logits": (), "planes": ()}

_LOWEST = -25.0  # softplus underflows below; the straight feature carries on from there


def _features(scores: np.ndarray, kind: str) -> np.ndarray:
    """(features, K, n) for (n, K) scores."""
    straight = per_class(np.ascontiguousarray(scores.T))
    bent = []
    for sharpness in FEATURES[kind]:
        z = np.maximum(sharpness * (straight + 1), _LOWEST)
        bent.append(np.log(np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))))
    return np.stack([straight, *bent])


@dataclass(frozen=True)
class Calibrator:
    kind: str
    slopes: np.ndarray  # (features,)
    offsets: np.ndarray  # (K,)
    shares_a_score: bool  # two classes, with one column of scores

    @property
    def shifts(self) -> bool:
        return bool(np.abs(self.offsets).max() > 1e-3)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """(n, K) probabilities."""
        features = _features(scores, self.kind)
        logits = np.tensordot(self.slopes.astype(features.dtype), features, 1)
        return np.exp(log_softmax(logits + self.offsets.astype(features.dtype)[:, None])).T

    def emit(self, scores: Value) -> Value:
        straight = scores.cast(np.float64)
        if self.shares_a_score:
            straight = concat([-straight, straight])
        logits = straight * self.slopes[0] + self.offsets
        for sharpness, slope in zip(FEATURES[self.kind], self.slopes[1:], strict=True):
            if slope:
                z = ((straight + 1) * sharpness).op("Max", _LOWEST)
                softplus = z.op("Relu") + ((-z.op("Abs")).op("Exp") + 1).op("Log")
                logits = logits + softplus.op("Log") * slope
        return logits.op("Softmax", axis=1)


def fit_calibrator(
    scores: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    kind: str,
    start: Calibrator | None = None,
    has_offsets: bool = True,
) -> Calibrator:
    """Minimise the log loss by Newton's method, holding at 0 the slopes that would go below."""
    features = _features(scores, kind)
    features -= features.mean(axis=1, keepdims=True)  # softmax ignores it; float32 does not
    n_slopes, n_classes, n = features.shape
    spreads = features.reshape(n_slopes, -1).std(axis=1).astype(float) + 1e-12
    features /= spreads[:, None, None].astype(features.dtype)
    weights = (weights / weights.mean()).astype(features.dtype)
    # One row's worth of doubt keeps the slopes finite when the classes separate.
    wanted = np.full((n_classes, n), 1 / (n + 1) / n_classes, features.dtype)
    wanted[labels, np.arange(n)] += n / (n + 1)
    wanted *= weights
    # Logits have fitted their offsets already, and of many classes few rows speak for each.
    on_offsets = n_classes / 2 if kind == "logits" else 1.0
    penalty = np.r_[np.full(n_slopes, 1e-3), np.full(n_classes, on_offsets if has_offsets else 1e9)]

    def evaluate(at: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, offsets = np.split(at.astype(features.dtype), [n_slopes])
        logs = log_softmax(np.tensordot(slopes, features, 1) + offsets[:, None])
        return float(penalty @ at**2 / 2 - (wanted * logs).sum(dtype=float)), np.exp(logs)

    at = np.r_[1.0, np.zeros(n_slopes - 1 + n_classes)]
    if start is not None:
        at = np.r_[start.slopes * spreads, start.offsets]
    value, p = evaluate(at)
    for _ in range(40):
        gradient, hessian = _derivatives(features, p, wanted, weights)
        gradient += penalty * at
        step = _bounded_step(hessian + np.diag(penalty), gradient, at, n_slopes)
        if -gradient @ step < 1e-4 * value:
            at = at + step
            break
        for share in (1.0, 0.5, 0.2, 0.05, 0.01, 1e-3):
            lower, p = evaluate(at + share * step)
            if lower < value:
                break
        else:
            break
        at, value = at + share * step, lower
    return Calibrator(
        kind, np.maximum(at[:n_slopes], 0) / spreads, at[n_slopes:], scores.shape[1] == 1
    )


def _derivatives(
    features: np.ndarray, p: np.ndarray, wanted: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    weighted, flat = p * weights, (len(features), -1)
    errors = weighted - wanted
    centred = features - (features * p).sum(axis=1, keepdims=True)
    pulled = centred * weighted
    gradient = np.r_[features.reshape(flat) @ errors.ravel(), errors.sum(axis=1)]
    by_slopes, mixed = pulled.reshape(flat) @ centred.reshape(flat).T, pulled.sum(axis=2)
    by_offsets = np.diag(weighted.sum(axis=1)) - weighted @ p.T
    return gradient.astype(float), np.block([[by_slopes, mixed], [mixed.T, by_offsets]])


def _bounded_step(
    hessian: np.ndarray, gradient: np.ndarray, at: np.ndarray, n_bounded: int
) -> np.ndarray:
    """The best Newton step that keeps the leading values ≥ 0. They are few, so try every case."""
    best, lowest = np.zeros(len(at)), 0.0
    for case in range(2**n_bounded):
        held = np.zeros(len(at), bool)
        held[:n_bounded] = case >> np.arange(n_bounded) & 1
        step = np.where(held, -at, 0)
        free = hessian[~held]
        step[~held] = np.linalg.solve(free[:, ~held], -gradient[~held] - free @ step)
        if (at + step)[:n_bounded].min() >= 0:
            if case == 0:
                return step
            if (change := gradient @ step + step @ hessian @ step / 2) < lowest:
                best, lowest = step, change
    return best
