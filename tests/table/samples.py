"""One table with every kind of column, and ways to write and read it."""

import csv
import datetime
import io

import numpy as np
import xlsxwriter

from automl_elm.table.options import TableOptions
from tests.support import load_dataset

HEADER = ["day", "city", "zip", "price", "units", "member", "note", "churn"]
_WORDS = ["fast", "slow", "good", "bad", "parcel", "late", "box", "broken", "nice"]


def orders(n_rows=60):
    """The rows as a clean CSV file spells them, with the header first."""
    random = np.random.default_rng(0)
    rows = [
        [
            datetime.date(2021, 1, 1) + datetime.timedelta(int(random.integers(900))),
            random.choice(["Oslo", "São Paulo", "Paris, TX", "Zürich"]),
            random.choice(["01234", "90210", "00501"]),
            "" if i % 11 == 3 else f"{random.normal(1500, 1200):.2f}",
            random.integers(1, 5000),
            random.choice(["true", "false"]),
            " ".join(random.choice(_WORDS, 4)),
            random.choice(["yes", "no"]),
        ]
        for i in range(n_rows)
    ]
    return [HEADER, *([str(cell) for cell in row] for row in rows)]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def save(folder, content, name="table.csv"):
    """`content` is bytes, text, rows, or a dict of columns."""
    if isinstance(content, dict):
        content = [list(content), *zip(*content.values(), strict=True)]
    if isinstance(content, list):
        content = as_csv(content)
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "d mmm yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
    return path


def read(source, **options):
    """The dataset, and its notices as one text."""
    notices = []
    return load_dataset(source, TableOptions(**options), notices.append), "\n".join(notices)


def with_target(**columns):
    """The columns, a number column that is always kept, and a target of two classes."""
    n_rows = len(next(iter(columns.values())))
    random = np.random.default_rng(1)
    labels = random.permutation(np.resize(["a", "b"], n_rows))
    return columns | {"noise": random.integers(5, size=n_rows), "target": labels}


def kinds(dataset):
    return {column.name: column.kind for column in dataset.schema.columns}
