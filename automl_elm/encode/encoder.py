"""All of a table's columns as blocks of features, from statistics that use no labels."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from automl_elm.encode.categories import MAX_FLAGS, CategoryEncoder
from automl_elm.encode.codes import Codes
from automl_elm.encode.dates import DateEncoder
from automl_elm.encode.numbers import NumberEncoder
from automl_elm.encode.text import TextEncoder
from automl_elm.onnx import Graph, Value, concat
from automl_elm.onnx.serialize import serialize
from automl_elm.runtime.session import open_session, over_chunks
from automl_elm.table.rows import Rows, Words
from automl_elm.table.schema import Schema

FLAG_BUDGET = 500
_TEXT_BUDGET = 256
_FIT_CELLS = 4_000_000  # statistics come from a sample of this size, but of 5,000 rows or more
_BLOCK_CELLS = 100_000


@dataclass(frozen=True)
class Encoder:
    """Blocks: "z", "log" and "rank" (views of the same numbers), "flags" and "codes"."""

    schema: Schema
    dates: dict[str, DateEncoder]
    numbers: NumberEncoder | None
    with_gaps: np.ndarray  # the positions among the numbers that have a gap flag
    categories: dict[str, CategoryEncoder]
    texts: dict[str, TextEncoder]

    @classmethod
    def fit(cls, rows: Rows) -> Encoder:
        schema = rows.schema
        plain = [np.asarray(rows.values[c.input]) for c in schema.columns if c.is_number]
        seconds = {c: np.asarray(rows.values[c.input]) for c in schema.columns if c.kind == "date"}
        dates = {c.input: DateEncoder.fit(c, values) for c, values in seconds.items()}
        sample = _sample(rows.n_rows, len(plain) + 20 * len(dates))
        matrix = [values[sample] for values in plain]
        gap_counts = [int(np.isnan(values).sum()) for values in plain]
        for (name, date), values in zip(dates.items(), seconds.values(), strict=True):
            graph = Graph()
            graph.output("prediction", date.emit(graph.input(name, object)), ("N", "width"))
            feeds = {name: rows.feed(date.column, sample)}
            features = open_session(serialize(graph)).run(None, feeds)[0].T
            matrix += list(features)
            gap_counts += [int(np.isnan(values).sum())] + [0] * (len(features) - 1)
        numbers = NumberEncoder.fit(np.array(matrix)) if matrix else None
        most_gaps = np.argsort(gap_counts, kind="stable")[::-1][: FLAG_BUDGET // 4]
        with_gaps = np.array(sorted(j for j in most_gaps if gap_counts[j]), np.int64)

        words = {c: v for c in schema.columns if isinstance(v := rows.values[c.input], Words)}
        prose = {column: cells for column, cells in words.items() if column.kind == "text"}
        texts = _fit_texts({column.input: cells for column, cells in prose.items()})
        words = {column: cells for column, cells in words.items() if column not in prose}
        room = FLAG_BUDGET - len(with_gaps) - sum(text.width for text in texts.values())
        most = _flags_per_column([len(cells.levels) for cells in words.values()], room)
        categories = {c.input: CategoryEncoder.fit(c, cells, most) for c, cells in words.items()}
        return cls(schema, dates, numbers, with_gaps, categories, texts)

    def running_on(self, rows: Rows, earlier: np.ndarray) -> Encoder:
        """Trends run as far into the future as validation, from the earlier rows, has tried."""
        dates = {
            name: date.running_on(np.asarray(rows.values[name])[earlier])
            for name, date in self.dates.items()
        }
        return replace(self, dates=dates)

    @property
    def levels(self) -> list[Codes]:
        """What the block "codes" holds, in order."""
        levels = [Codes(each.n_codes) for each in self.categories.values() if each.has_code]
        return levels + [text.codes for text in self.texts.values() if text.codes]

    def emit(self, graph: Graph) -> dict[str, Value]:
        """Declares the inputs. Each block is float64 [N, width]; empty ones are left out."""
        columns = self.schema.columns
        inputs = {c.input: graph.input(c.input, float if c.is_number else object) for c in columns}
        blocks, flags, codes = {}, [], []
        if self.numbers:
            plain = [inputs[column.input] for column in columns if column.is_number]
            parts = [_side_by_side(plain)] if plain else []
            x = concat(parts + [date.emit(inputs[name]) for name, date in self.dates.items()])
            blocks = self.numbers.emit(x)
            if len(self.with_gaps):
                flags.append(x.take(self.with_gaps, axis=1).op("IsNaN", dtype=bool).cast(float))
        for name, category in self.categories.items():
            one_hot, code = category.emit(inputs[name])
            flags.append(one_hot)
            codes += [code] * category.has_code
        for name, text in self.texts.items():
            counts, rarest = text.emit(inputs[name])
            flags.append(counts)
            codes += [rarest] * bool(text.codes)
        others = {"flags": flags, "codes": codes}
        return blocks | {name: concat(parts) for name, parts in others.items() if parts}

    def transform(
        self, rows: Rows, names: Collection[str] | None = None, threads: int = 0
    ) -> dict[str, np.ndarray]:
        """The named blocks, or all, as float32, computed by the very graph that is exported."""
        graph = Graph()
        blocks = {k: block for k, block in self.emit(graph).items() if names is None or k in names}
        for block in blocks.values():
            graph.output(graph.new_name(), block.cast(np.float32), ("N", graph.new_name()))
        session = open_session(serialize(graph), threads)
        matrices: dict[str, np.ndarray] = {}
        size = max(256, _BLOCK_CELLS // len(self.schema.columns))
        chunks = over_chunks(
            lambda at: session.run(None, rows.feeds(at)), rows.n_rows, size, threads
        )
        for i, parts in enumerate(chunks):
            for name, part in zip(blocks, parts, strict=True):
                if name not in matrices:
                    matrices[name] = np.empty((rows.n_rows, part.shape[1]), np.float32)
                matrices[name][i * size : (i + 1) * size] = part
        return matrices


def _fit_texts(columns: dict[str, Words]) -> dict[str, TextEncoder]:
    """Short texts go first, and leave to the others what they do not need of their share."""
    texts, room = dict[str, TextEncoder](), _TEXT_BUDGET
    for name in sorted(columns, key=lambda name: max(map(len, columns[name].levels[:100]))):
        texts[name] = TextEncoder.fit(columns[name], max(8, room // (len(columns) - len(texts))))
        room -= texts[name].n_counted
    return texts


def _side_by_side(columns: list[Value]) -> Value:
    """[N, columns] in three nodes, however many columns there are."""
    length = columns[0].op("Shape", dtype=np.int64)
    shape = concat([length.like([len(columns)]), length], axis=0)
    return concat(columns, axis=0).op("Reshape", shape, allowzero=1).transpose()


def _sample(n_rows: int, width: int) -> np.ndarray | slice:
    size = min(50_000, max(5_000, _FIT_CELLS // max(width, 1)))
    if n_rows <= size:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))


def _flags_per_column(level_counts: list[int], room: int) -> int:
    widths = [1 if n == 2 else n for n in level_counts]
    fitting = (most for most in range(MAX_FLAGS, 1, -1) if np.minimum(widths, most).sum() <= room)
    return next(fitting, 1)
