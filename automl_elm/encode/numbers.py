"""Three views of the number columns: z-scores, a signed logarithm, and quantile ranks."""

from dataclasses import dataclass

import numpy as np

from automl_elm.onnx import Value

SOFT_LIMIT = 5.0
WINSORISED = 0.01  # the share of rows at each end that cannot move a mean or a spread
MAX_KNOTS = 64
_WIDE, _KNOTS_IF_WIDE = 4_096, 16  # with more columns, knots would fill most of the file
_LARGEST = 1e300  # infinities are clipped to it, which leaves room for a difference
_FARTHEST = 1e100  # in units of spread, which leaves room for a square


@dataclass(frozen=True)
class Scale:
    """Standardises with outlier-proof statistics, and clips softly."""

    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, ordered: np.ndarray) -> Scale:
        """`ordered` is (columns, rows), each sorted."""
        cut = max(int(WINSORISED * ordered.shape[1]), int(ordered.shape[1] >= 20))
        low, high = ordered[:, [cut]], ordered[:, [-1 - cut]]
        # A column that is nearly constant would lose the few values that make it one.
        tamed = np.where(low < high, ordered.clip(low, high), ordered)
        size = np.abs(tamed).max(axis=1)
        size[size == 0] = 1
        unit = tamed / size[:, None]
        spread = unit.std(axis=1) * size
        return cls(unit.mean(axis=1) * size, np.where(spread > 0, spread, size))

    def emit(self, x: Value) -> Value:
        z = (_minus(x, self.mean) / self.spread).clip(-_FARTHEST, _FARTHEST)
        return z / (z * z * SOFT_LIMIT**-2 + 1).op("Sqrt")


@dataclass(frozen=True)
class Ranks:
    """Piecewise linear between knots. Rows of `knots` are padded with +inf to a power of two."""

    knots: np.ndarray  # (columns, width)
    ranks: np.ndarray  # at the knots, already standardised
    widths: np.ndarray  # to the next knot
    rises: np.ndarray  # to the next knot; 0 at the last

    @classmethod
    def fit(cls, ordered: np.ndarray) -> Ranks:
        """`ordered` is (columns, rows), each sorted."""
        n_rows = ordered.shape[1]
        most = MAX_KNOTS if len(ordered) <= _WIDE else _KNOTS_IF_WIDE
        quantiles = np.linspace(0, n_rows - 1, most).round().astype(int)
        at, middle = ordered[:, quantiles], _middle_ranks(ordered, quantiles)
        # A value that several quantiles share is one knot, at the first of them.
        is_knot = np.diff(at, prepend=-np.inf) > 0
        n_knots = is_knot.sum(axis=1)
        width = 1 << (int(n_knots.max()) - 1).bit_length()
        order = np.argsort(~is_knot, axis=1, kind="stable")[:, :width]
        at, middle = _pick(at, order), _pick(middle, order)
        is_used = np.arange(width) < n_knots[:, None]
        has_next = np.arange(width) < n_knots[:, None] - 1
        widths = np.where(has_next, np.diff(at, append=0), 1.0)
        rises = np.where(has_next, np.diff(middle, append=0), 0.0)

        rows = np.arange(0, n_rows, max(1, n_rows // 2000))
        segment = is_knot.cumsum(axis=1)[:, quantiles.searchsorted(rows, "right") - 1] - 1
        along = (ordered[:, rows] - _pick(at, segment)) / _pick(widths, segment)
        seen = _pick(middle, segment) + along * _pick(rises, segment)
        spread = seen.std(axis=1, keepdims=True)
        spread[spread == 0] = n_rows
        ranks = np.where(is_used, (middle - seen.mean(axis=1, keepdims=True)) / spread, 0.0)
        return cls(np.where(is_used, at, np.inf), ranks, widths, rises / spread)

    def emit(self, x: Value) -> Value:
        """An unrolled binary search for the last knot at or below x, in all columns at once."""
        n_columns, width = self.knots.shape
        knots, ranks, widths, rises = (
            x.like(table.ravel()) for table in (self.knots, self.ranks, self.widths, self.rises)
        )

        def at(table: Value, position: Value) -> Value:  # five times as fast as Gather
            return table.op("GatherElements", position.reshape(-1)).reshape(-1, n_columns)

        x = x.op("Max", self.knots[:, 0])
        position = x.integers(np.arange(n_columns) * width)
        for step in 2 ** np.arange(width.bit_length() - 1)[::-1]:
            has_reached = x.op("GreaterOrEqual", at(knots, position + step), dtype=bool)
            position = position + has_reached.cast(np.int64) * step
        along = ((x - at(knots, position)) / at(widths, position)).clip(0, 1)
        return at(ranks, position) + along * at(rises, position)


def _minus(x: Value, centres: np.ndarray) -> Value:
    """ONNX Runtime removes a Sub of one number that would be 0 as a float32."""
    return x.op("Sum", -centres)


def _pick(table: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return np.take_along_axis(table, positions, axis=1)


def _middle_ranks(ordered: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The middle of the run of equal values that each of these rows lies in."""
    ranks = [
        values.searchsorted(at, "left") + values.searchsorted(at, "right")
        for values, at in zip(ordered, ordered[:, rows], strict=True)
    ]
    return np.array(ranks) / 2


def _medians(ordered: np.ndarray, start: np.ndarray | int, stop: np.ndarray | int) -> np.ndarray:
    """Of each sorted row from `start` to `stop`; some value of the row where that is empty."""
    middle = np.stack([(start + stop - 1) // 2, (start + stop) // 2], axis=1)
    medians: np.ndarray = _pick(ordered, middle.clip(0, ordered.shape[1] - 1)).mean(axis=1)
    return medians


@dataclass(frozen=True)
class NumberEncoder:
    median: np.ndarray
    log_spread: np.ndarray
    z: Scale
    log: Scale
    rank: Ranks

    @classmethod
    def fit(cls, columns: np.ndarray) -> NumberEncoder:
        """`columns` is (columns, rows), with NaN if missing."""
        ordered = np.sort(columns.clip(-_LARGEST, _LARGEST), axis=1)  # missing values go last
        present = np.count_nonzero(~np.isnan(ordered), axis=1)
        median = np.nan_to_num(_medians(ordered, 0, present))
        for j in np.flatnonzero(present < ordered.shape[1]):
            ordered[j, present[j] :] = median[j]
            ordered[j].sort(kind="stable")
        offsets = ordered - median[:, None]
        # The median of the distances that are not 0, since most cells of a column may be equal.
        distances = np.sort(np.abs(offsets), axis=1)
        spread = _medians(distances, (distances == 0).sum(axis=1), distances.shape[1])
        spread[spread == 0] = 1
        with np.errstate(over="ignore"):
            logs = np.arcsinh((offsets / spread[:, None]).clip(-_FARTHEST, _FARTHEST))
        return cls(median, spread, Scale.fit(ordered), Scale.fit(logs), Ranks.fit(ordered))

    def emit(self, x: Value) -> dict[str, Value]:
        x = x.like(self.median).where(x.op("IsNaN", dtype=bool), x).clip(-_LARGEST, _LARGEST)
        offset = (_minus(x, self.median) / self.log_spread).clip(-_FARTHEST, _FARTHEST)
        # ONNX Runtime has no Asinh for float64.
        log = offset.op("Sign") * (offset.op("Abs") + (offset * offset + 1).op("Sqrt")).op("Log")
        return {"z": self.z.emit(x), "log": self.log.emit(log), "rank": self.rank.emit(x)}
