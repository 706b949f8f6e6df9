"""A regression target as the solvers see it, and the way back to its units."""

from dataclasses import dataclass

import numpy as np

from automl_elm.onnx import Value

TRANSFORMS = ("none", "sqrt", "log")


@dataclass(frozen=True)
class TargetScaler:
    centre: float
    spread: float

    @classmethod
    def of(cls, values: np.ndarray) -> TargetScaler:
        largest = float(np.abs(values).max()) or 1.0  # squares of the values may overflow
        shrunk = values / largest
        return cls(float(shrunk.mean()) * largest, float(shrunk.std()) * largest or 1.0)

    def standardise(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.spread

    def restore(self, standardised: np.ndarray) -> np.ndarray:
        return standardised.astype(np.float64) * self.spread + self.centre


@dataclass(frozen=True)
class Warp:
    """Evens out a skewed target. It takes standardised values and gives standardised values."""

    transform: str = "none"
    origin: float = 0.0  # below every target
    units: TargetScaler = TargetScaler(0.0, 1.0)  # of the transformed values
    limits: tuple[float, float] = (-np.inf, np.inf)  # keeps the way back from running away

    @classmethod
    def of(cls, transform: str, y: np.ndarray, zero: float) -> Warp:
        """`zero` is where the target's own 0 lies among the standardised values."""
        if transform == "none":
            return cls()
        lowest = float(y.min())
        origin = zero if lowest - 5 < zero < lowest else lowest - 0.1
        bent = cls(transform, origin)(y)
        low, high = float(bent.min()), float(bent.max())
        limits = max(low - 1, 0) if transform == "sqrt" else low - 3, high + 1
        return cls(transform, origin, TargetScaler.of(bent), limits)

    def __call__(self, y: np.ndarray) -> np.ndarray:
        if self.transform == "none":
            return y
        return self.units.standardise(
            (np.log if self.transform == "log" else np.sqrt)(y - self.origin)
        )

    def undo(self, scores: np.ndarray) -> np.ndarray:
        if self.transform == "none":
            return scores
        bent = np.clip(scores * self.units.spread + self.units.centre, *self.limits)
        return (np.exp(bent) if self.transform == "log" else bent * bent) + self.origin

    def emit_undo(self, scores: Value) -> Value:
        if self.transform == "none":
            return scores
        bent = (scores * self.units.spread + self.units.centre).clip(*self.limits)
        return (bent.op("Exp") if self.transform == "log" else bent * bent) + self.origin


@dataclass(frozen=True)
class LinearCalibrator:
    """The calibrator for numbers: undoes the warp, then the bias left by shrinking and warping."""

    warp: Warp
    slope: float
    intercept: float

    @property
    def shifts(self) -> bool:
        return self.intercept != 0

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return self.warp.undo(scores) * self.slope + self.intercept

    def emit(self, scores: Value) -> Value:
        return self.warp.emit_undo(scores.cast(np.float64)) * self.slope + self.intercept


def fit_line(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray, warp: Warp, absolute: bool
) -> LinearCalibrator:
    """Least squares on held-out scores; for absolute errors, a shift to the median."""
    plain = warp.undo(scores[:, 0]).astype(np.float64)
    if absolute:
        shift = np.quantile(y - plain, 0.5, weights=weights, method="inverted_cdf")
        return LinearCalibrator(warp, 1.0, float(shift))
    shares = weights / weights.sum()
    centred, errors = plain - shares @ plain, y - plain - shares @ (y - plain)
    # A few far rows can tilt the line, so the tilt is shrunk by its own sandwich variance.
    spread, pulls = shares @ centred**2 + 1e-12, shares * centred * errors
    tilt, variance = pulls.sum() / spread, np.square(pulls).sum() / spread**2
    slope = float(np.clip(1 + tilt * tilt**2 / (tilt**2 + variance + 1e-30), 0, 2))
    return LinearCalibrator(warp, slope, float(shares @ (y - slope * plain)))
