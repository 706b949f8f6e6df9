"""Records ONNX operators as plain data, behind arithmetic that reads like numpy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

Shape = Sequence[int | str]
_SMALLER = {"float64": np.float32, "int64": np.int16}


@dataclass(frozen=True)
class Node:
    op_type: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    domain: str
    attributes: dict[str, Any]


@dataclass
class Graph:
    """Strings have the dtype `object`. `prefix` keeps inner names apart from users' columns."""

    prefix: str = "elm/"
    inputs: dict[str, tuple[np.dtype, Shape]] = field(default_factory=dict)
    outputs: dict[str, tuple[np.dtype, Shape]] = field(default_factory=dict)
    constants: dict[str, np.ndarray] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)
    _named: int = 0

    def input(self, name: str, dtype: DTypeLike, shape: Shape = ("N",)) -> Value:
        self.inputs[name] = (np.dtype(dtype), shape)
        return Value(self, name, np.dtype(dtype))

    def output(self, name: str, value: Value, shape: Shape = ("N",)) -> None:
        self.outputs[name] = (value.dtype, shape)
        self.nodes.append(Node("Identity", (value.name,), (name,), "", {}))

    def constant(self, values: ArrayLike, dtype: DTypeLike, name: str | None = None) -> Value:
        values = np.asarray(values, dtype)
        # A smaller file. A runtime casts constants once, at loading.
        if name is None and (smaller := _without_loss(values)) is not None:
            return self.constant(smaller, smaller.dtype).cast(dtype)
        name = name or self.new_name()
        self.constants[name] = values
        return Value(self, name, np.dtype(dtype))

    def new_name(self) -> str:
        self._named += 1
        name = f"{self.prefix}{self._named}"
        return self.new_name() if name in self.inputs else name

    def needed(self) -> tuple[list[Node], dict[str, np.ndarray]]:
        """The nodes and constants that some output depends on."""
        wanted, nodes = set(self.outputs), []
        for node in reversed(self.nodes):
            if wanted.intersection(node.outputs):
                wanted.update(node.inputs)
                nodes.append(node)
        return nodes[::-1], {name: v for name, v in self.constants.items() if name in wanted}


def _without_loss(values: np.ndarray) -> np.ndarray | None:
    """The same values in a smaller dtype."""
    if values.dtype.name not in _SMALLER or values.size < 256:
        return None
    with np.errstate(over="ignore"):
        smaller: np.ndarray = values.astype(_SMALLER[values.dtype.name])
    return smaller if np.array_equal(smaller, values) else None


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a graph. Numbers and arrays that meet it become constants of its dtype."""

    graph: Graph
    name: str
    dtype: np.dtype
    transpose_of: Value | None = None

    __array_ufunc__ = None  # so that `array + value` reaches `__radd__`

    def op(
        self,
        op_type: str,
        *others: Any,
        dtype: DTypeLike | None = None,
        domain: str = "",
        n_outputs: int = 1,
        **attributes: Any,
    ) -> Value:
        """The first output of the operator, with this value as its first input."""
        inputs = (self.name, *(self.like(other).name for other in others))
        outputs = tuple(self.graph.new_name() for _ in range(n_outputs))
        self.graph.nodes.append(Node(op_type, inputs, outputs, domain, attributes))
        return Value(self.graph, outputs[0], self.dtype if dtype is None else np.dtype(dtype))

    def like(self, other: Any) -> Value:
        return other if isinstance(other, Value) else self.graph.constant(other, self.dtype)

    def integers(self, other: Any) -> Value:
        return other if isinstance(other, Value) else self.graph.constant(other, np.int64)

    def cast(self, dtype: DTypeLike) -> Value:
        wanted = np.dtype(dtype)
        return self if wanted == self.dtype else self.op("Cast", dtype=wanted, to=wanted)

    def take(self, positions: Any, axis: int = 0) -> Value:
        return self.op("Gather", self.integers(positions), axis=axis)

    def reshape(self, *shape: int) -> Value:
        return self.op("Reshape", self.integers(shape))

    def sum(self, axis: int, keepdims: bool = True) -> Value:
        return self.op("ReduceSum", self.integers([axis]), keepdims=int(keepdims))

    def argmax(self, axis: int) -> Value:
        return self.op("ArgMax", dtype=np.int64, axis=axis, keepdims=0)

    def clip(self, low: Any, high: Any) -> Value:
        """Both bounds are single numbers."""
        return self.op("Clip", low, high)

    def where(self, condition: Value, otherwise: Any) -> Value:
        """This value where the condition holds."""
        return condition.op("Where", self, self.like(otherwise), dtype=self.dtype)

    def transpose(self) -> Value:
        return replace(self.op("Transpose", perm=[1, 0]), transpose_of=self)

    def __add__(self, other: Any) -> Value:
        return self.op("Add", other)

    def __sub__(self, other: Any) -> Value:
        return self.op("Sub", other)

    def __mul__(self, other: Any) -> Value:
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> Value:
        return self.op("Div", other)

    def __matmul__(self, other: Any) -> Value:
        if self.transpose_of and isinstance(other, np.ndarray):  # the result is the smaller one
            return (self.like(other.T) @ self.transpose_of).transpose()
        return self.op("MatMul", other)

    def __neg__(self) -> Value:
        return self.op("Neg")

    def __lt__(self, other: Any) -> Value:
        return self.op("Less", other, dtype=bool)

    def __gt__(self, other: Any) -> Value:
        return self.op("Greater", other, dtype=bool)

    def __rsub__(self, other: Any) -> Value:
        return self.like(other) - self

    def __rtruediv__(self, other: Any) -> Value:
        return self.like(other) / self

    __radd__ = __add__
    __rmul__ = __mul__


def concat(values: Sequence[Value], axis: int = 1) -> Value:
    return values[0] if len(values) == 1 else values[0].op("Concat", *values[1:], axis=axis)
