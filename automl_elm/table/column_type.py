"""What a module of `table.columns` defines: how cells of its type are recognised and read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol

import numpy as np

from automl_elm.errors import InputError, Notify
from automl_elm.table.io.block import Block
from automl_elm.table.options import TableOptions
from automl_elm.table.rows import Values, Words
from automl_elm.table.schema import Column
from automl_elm.table.series import NO_ROWS, Parsed, parse_cells, sample_of, to_words
from automl_elm.table.words import as_text, is_missing

if TYPE_CHECKING:  # the server reads requests without Polars
    import polars as pl

type Encoding = Literal["number", "date", "category", "text"]
type NotifyOnce = Callable[[str, str], None]  # a topic, and a notice unless the topic has had one
type Quote = Callable[[np.ndarray], str]  # the cells of these rows, with their places
PLAIN_NUMBERS = {float, int, type(None)}


@dataclass(frozen=True)
class Candidate:
    """A column of a training table, as it is offered to one type after another."""

    block: Block
    name: str
    options: TableOptions
    is_forced: bool  # the user has named the type, which must then take the column
    plain: Parsed | None  # if each cell is a plainly spelled number or missing

    @property
    def cells(self) -> pl.Series:
        return self.block.columns[self.name]

    @property
    def is_target(self) -> bool:
        return self.name == self.options.target

    @cached_property
    def sample(self) -> list[str]:
        """Some cells that are not missing; none unless the source holds them as text."""
        return sample_of(self.cells)


@dataclass(frozen=True)
class Typed:
    column: Column
    values: Values
    strays: np.ndarray = field(default_factory=lambda: NO_ROWS)  # rows that the type cannot read

    def keep(self, wanted: np.ndarray, kept: Block) -> Typed:
        """`kept` holds the wanted rows. Words are read again, to lose the others' levels."""
        if wanted.all():
            return self
        if isinstance(self.values, Words):
            return self.column.type.read(kept, [self.column], TableOptions(), lambda *_: None)[0]
        return replace(self, values=self.values[wanted])


class Features(Protocol):
    """A column's own part of the graph. It is pickled for the workers."""

    def emit(self, x: Any) -> Any:
        """From the input, an `onnx.Value` [N], to numbers [N, width] with NaN if missing."""


class ColumnType:
    """Most new types extend `ParsedType` or `WordType`, which implement these methods."""

    encoding: ClassVar[Encoding]  # what the values are, and so which encoder they get
    rank: ClassVar[int] = 30  # types with a lower rank are offered a column first

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    def guess(self, candidate: Candidate, notify: Notify) -> Typed | None:
        """A training column's values, or None if it is of another type."""
        raise NotImplementedError

    def learn(self, candidates: Sequence[Candidate], notify: Notify) -> list[Typed]:
        """The columns that it takes. Override this if one shows how the others are spelled."""
        return [typed for each in candidates if (typed := self.guess(each, notify))]

    def read(
        self, block: Block, columns: Sequence[Column], options: TableOptions, notify: NotifyOnce
    ) -> list[Typed]:
        """Columns of a later table. The `Column` of each result reads the table's next block."""
        raise NotImplementedError

    def feed(self, column: Column, values: Sequence[Any]) -> np.ndarray:
        """The graph's input from JSON values: numbers, strings, booleans and None."""
        raise NotImplementedError

    def as_input(self, column: Column, numbers: np.ndarray) -> np.ndarray:
        """The graph's input, where the values are numbers but the input is a string."""
        raise NotImplementedError

    def is_plain(self, column: Column, values: Sequence[Any]) -> bool:
        """Whether `feed` gives for these values just what `read` would, with no notice."""
        return False

    def spellings_of(self, level: str) -> list[str]:
        """Other spellings of a level, which the graph should know without the reader's help."""
        return []

    def features(self, column: Column, values: Values) -> Features | None:
        """What to compute from the column in place of its encoding's usual features."""
        return None


class ParsedType(ColumnType):
    """Each cell stands for a number. `parse` is all that a subclass needs."""

    encoding: ClassVar[Encoding] = "number"
    example: ClassVar[str] = "12.5"  # for messages

    def parse(self, column: Column, text: str) -> float | None:
        """The number, or None if the text is not of this type. The text is not a missing value."""
        raise NotImplementedError

    def guess(self, candidate: Candidate, notify: Notify) -> Typed | None:
        column = Column(candidate.name, candidate.name, self.name)
        parse = partial(self._parse_any, column)
        if candidate.is_forced or nearly_all(candidate.sample, lambda t: parse(t) is not None):
            return learned(candidate.block, column, parse_cells(candidate.cells, parse))
        return None

    def read(
        self, block: Block, columns: Sequence[Column], options: TableOptions, notify: NotifyOnce
    ) -> list[Typed]:
        parsed = (parse_cells(block.columns[c.name], partial(self._parse_any, c)) for c in columns)
        return [Typed(c, p.values, p.strays) for c, p in zip(columns, parsed, strict=True)]

    def feed(self, column: Column, values: Sequence[Any]) -> np.ndarray:
        numbers = [self.parse_value(column, value) for value in values]
        if None in numbers and not column.allows_strays:
            row = numbers.index(None)
            raise InputError(
                f"{place_of(column, row)}: {as_text(values[row])[:40]!r} is not a {self.name}. "
                f"Send one such as {self.example}, or null."
            )
        return np.array(numbers, np.float64)

    def parse_value(self, column: Column, value: Any) -> float | None:
        """A JSON number is the cell's value already."""
        if column.is_number and isinstance(value, int | float) and not isinstance(value, bool):
            return float(str(value))  # through text, a whole number beyond float64 is infinite
        return self._parse_any(column, as_text(value))

    def _parse_any(self, column: Column, text: str) -> float | None:
        return np.nan if is_missing(text) else self.parse(column, text)


class WordType(ColumnType):
    """The graph takes each cell as a string. A subclass needs `guess` and `level_of`."""

    encoding: ClassVar[Encoding] = "category"

    def level_of(self, column: Column, text: str) -> str:
        """What the graph is fed for this cell; "" if it is missing."""
        raise NotImplementedError

    def typed(self, cells: pl.Series, column: Column) -> Typed:
        return Typed(column, to_words(cells, partial(self.level_of, column)))

    def read(
        self, block: Block, columns: Sequence[Column], options: TableOptions, notify: NotifyOnce
    ) -> list[Typed]:
        return [self.typed(block.columns[column.name], column) for column in columns]

    def feed(self, column: Column, values: Sequence[Any]) -> np.ndarray:
        # JSON allows half of a surrogate pair, which UTF-8 does not.
        texts = (as_text(value).encode(errors="replace").decode() for value in values)
        return np.array([self.level_of(column, text) for text in texts], object)

    def is_plain(self, column: Column, values: Sequence[Any]) -> bool:
        return {str, int, type(None)}.issuperset(map(type, values))


def nearly_all(sample: Sequence[str], fits: Callable[[str], object]) -> bool:
    """Whether four in five fit. It stops early, as most columns are of another type."""
    allowed = len(sample) // 5
    for text in sample:
        if not fits(text) and (allowed := allowed - 1) < 0:
            return False
    return bool(sample)


def learned(block: Block, column: Column, parsed: Parsed) -> Typed:
    """Where training met stray words, later tables may have them too."""
    if not len(parsed.strays):
        return Typed(column, parsed.values)
    if np.isnan(parsed.values).all():
        raise InputError(
            f"{block.origin}: column {column.name!r} must hold {column.kind}s, but holds "
            f"{block.quote(column.name, parsed.strays)}. Name another column or another type."
        )
    return Typed(replace(column, allows_strays=True), parsed.values, parsed.strays)


def quote_field(column: Column, values: Sequence[Any], rows: np.ndarray) -> str:
    return f"{place_of(column, rows[0])} holds {as_text(values[rows[0]])[:40]!r}"


def place_of(column: Column, row: int) -> str:
    return f"Field {column.name!r}, row {row + 1}"
