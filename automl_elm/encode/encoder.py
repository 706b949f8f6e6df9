"""All of a table's columns as blocks of features, from statistics that use no labels."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from automl_elm.encode.categories import MAX_FLAGS, CategoryEncoder
from automl_elm.encode.codes import Codes
from automl_elm.encode.dates import DateEncoder
from automl_elm.encode.numbers import NumberEncoder
from automl_elm.encode.text import TextEncoder
from automl_elm.onnx import Graph, Value, concat
from automl_elm.onnx.serialize import serialize
from automl_elm.runtime.session import open_session, over_chunks
from automl_elm.table.column_type import Features
from automl_elm.table.rows import Feeds, Rows, Words, missing_in
from automl_elm.table.schema import Column, Schema

FLAG_BUDGET = 500
_TEXT_BUDGET = 256
_FIT_CELLS = 4_000_000  # statistics come from a sample of this size, but of 5,000 rows or more
_BLOCK_CELLS = 100_000


@dataclass(frozen=True)
class Encoder:
    """Blocks: "z", "log" and "rank" (views of the same numbers), "flags" and "codes".

    Models ignore one more, "beyond": how far a row's dates lie outside those of training.
    """

    schema: Schema
    derived: dict[str, Features]  # of the columns that make numbers of their own, such as dates
    numbers: NumberEncoder | None
    with_missing: np.ndarray  # the positions of the numbers that have a flag for missing values
    categories: dict[str, CategoryEncoder]
    texts: dict[str, TextEncoder]

    @classmethod
    def fit(cls, rows: Rows, in_time_order: bool = False) -> Encoder:
        schema = rows.schema
        own: dict[Column, Features] = {}
        plain, words, prose = list[np.ndarray](), dict[Column, Words](), dict[str, Words]()
        for column in schema.columns:
            values = rows.values[column.input]
            if features := column.type.features(column, values):
                own[column] = features
            elif not isinstance(values, Words):
                if column.encoding == "date":
                    own[column] = DateEncoder.fit(column, values, in_time_order)
                else:
                    plain.append(values)
            elif column.encoding == "text":
                prose[column.input] = values
            else:
                words[column] = values
        sample = _sample(rows.n_rows, len(plain) + 20 * len(own))
        matrix = [values[sample] for values in plain]
        missing_counts = [int(np.isnan(values).sum()) for values in plain]
        for column, features in own.items():
            graph = Graph()
            graph.output("prediction", features.emit(_input(graph, column)), ("N", "width"))
            feeds = {column.input: rows.feed(column, sample)}
            outputs = open_session(serialize(graph)).run(None, feeds)[0].T
            matrix += list(outputs)
            n_missing = int(missing_in(rows.values[column.input]).sum())
            missing_counts += [n_missing] + [0] * (len(outputs) - 1)
        numbers = NumberEncoder.fit(np.array(matrix)) if matrix else None
        most_missing = np.argsort(missing_counts, kind="stable")[::-1][: FLAG_BUDGET // 4]
        with_missing = np.array(sorted(j for j in most_missing if missing_counts[j]), np.int64)

        texts = _fit_texts(prose)
        spare = FLAG_BUDGET - len(with_missing) - sum(text.width for text in texts.values())
        most = _flags_per_column([len(cells.levels) for cells in words.values()], spare)
        categories = {c.input: CategoryEncoder.fit(c, cells, most) for c, cells in words.items()}
        derived = {column.input: features for column, features in own.items()}
        return cls(schema, derived, numbers, with_missing, categories, texts)

    @property
    def levels(self) -> list[Codes]:
        """What the block "codes" holds, in order."""
        levels = [Codes(each.n_codes) for each in self.categories.values() if each.has_code]
        return levels + [text.codes for text in self.texts.values() if text.codes]

    def emit(self, graph: Graph) -> dict[str, Value]:
        """Declares the inputs. Each block is float64 [N, width]; empty ones are left out."""
        inputs = {column.input: _input(graph, column) for column in self.schema.columns}
        plain = [inputs[name] for name in self._plain_numbers()]
        return self._emit(inputs, [_side_by_side(plain)] if plain else [])

    def _plain_numbers(self) -> list[str]:
        return [c.input for c in self.schema.columns if c.is_number and c.input not in self.derived]

    def _emit(self, inputs: dict[str, Value], plain: list[Value]) -> dict[str, Value]:
        blocks, flags, codes = {}, [], []
        if self.numbers:
            parts, excesses = list(plain), []
            for name, each in self.derived.items():
                if isinstance(each, DateEncoder):
                    part, excess = each.emit_with_excess(inputs[name])
                    excesses.append(excess)
                else:
                    part = each.emit(inputs[name])
                parts.append(part)
            x = concat(parts)
            blocks = self.numbers.emit(x)
            if excesses:
                blocks["beyond"] = sum(excesses[1:], excesses[0])
            if len(self.with_missing):
                flags.append(x.take(self.with_missing, axis=1).op("IsNaN", dtype=bool).cast(float))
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
        """The named blocks, or all, as float32, computed by the operators that are exported."""
        # The plain numbers come as one matrix: a session takes seconds to open with 20,000 inputs.
        graph, plain = Graph(), dict.fromkeys(self._plain_numbers())
        others = [column for column in self.schema.columns if column.input not in plain]
        inputs = {column.input: _input(graph, column) for column in others}
        packed = [graph.input(name, float, ("N", len(plain))) for name in list(plain)[:1]]
        blocks = self._emit(inputs, packed)
        wanted = blocks.keys() - {"beyond"} if names is None else names
        blocks = {name: block for name, block in blocks.items() if name in wanted}

        def feeds(at: slice) -> Feeds:
            numbers = [np.asarray(rows.values[name])[at] for name in plain]
            matrix = {value.name: np.array(numbers).T.copy() for value in packed}
            return matrix | {column.input: rows.feed(column, at) for column in others}

        for block in blocks.values():
            graph.output(graph.new_name(), block.cast(np.float32), ("N", graph.new_name()))
        session = open_session(serialize(graph), threads)
        matrices: dict[str, np.ndarray] = {}
        size = max(256, _BLOCK_CELLS // len(self.schema.columns))
        chunks = over_chunks(lambda at: session.run(None, feeds(at)), rows.n_rows, size, threads)
        for i, parts in enumerate(chunks):
            for name, part in zip(blocks, parts, strict=True):
                if name not in matrices:
                    matrices[name] = np.empty((rows.n_rows, part.shape[1]), np.float32)
                matrices[name][i * size : (i + 1) * size] = part
        return matrices


def _input(graph: Graph, column: Column) -> Value:
    return graph.input(column.input, float if column.is_number else object)


def _fit_texts(columns: dict[str, Words]) -> dict[str, TextEncoder]:
    """Short texts go first, and leave to the others what they do not need of their share."""
    texts, spare = dict[str, TextEncoder](), _TEXT_BUDGET
    for name in sorted(columns, key=lambda name: max(map(len, columns[name].levels[:100]))):
        texts[name] = TextEncoder.fit(columns[name], max(8, spare // (len(columns) - len(texts))))
        spare -= texts[name].n_counted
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


def _flags_per_column(level_counts: list[int], spare: int) -> int:
    widths = [1 if n == 2 else n for n in level_counts]
    fitting = (most for most in range(MAX_FLAGS, 1, -1) if np.minimum(widths, most).sum() <= spare)
    return next(fitting, 1)
