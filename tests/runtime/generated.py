"""Seeded tables with awkward cells, and a caller of the bare file that knows only its metadata."""

import datetime
import json

import numpy as np
import onnxruntime

from tests.table.samples import HEADER

LABELS = [["true", "false"], ["01", "02"], ["-1", "7"], [">50K", "<=50K", "+"], None]
_NAMES = [*HEADER, "Body Mass (g)", "prediction", "lower", "größe", "a/b", "it's", "^x$", "2020"]
_DATES = [
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%d %H:%M+02:00",
    "%d/%m/%Y",
    "%b %d, %Y %I:%M %p",
]
_WORDS = ["Late", "late,", "box", "BROKEN!", "fine", "None", "très", "ok\n", "a\tb", "x\u00a0y"]


def generate(seed, n_rows=150):
    """The columns by name, as text. The last is the target; every fifth is a regression."""
    random = np.random.default_rng(seed)

    def pick(*cells):
        return random.choice(cells, n_rows).tolist()

    def dates(*spellings):
        start = datetime.datetime(2019, 1, 1)
        moments = (start + datetime.timedelta(days) for days in random.uniform(0, 999, n_rows))
        return [moment.strftime(random.choice(spellings)) for moment in moments]

    signal = random.normal(size=n_rows)
    columns = [
        list(map(str, signal * 10.0 ** random.integers(-200, 200))),
        list(map(str, 10**15 + random.integers(50, size=n_rows))),
        pick("1", "2", "3", "NA", "?", "inf"),
        pick("007", "010", "7", "300"),
        pick("NA", "None", "nan", "EU", " eu ", "Köln", "=1+1"),
        pick(*(f"level {i}" for i in range(45))),
        pick("Yes", "no", "TRUE", "false"),
        [*dates(*_DATES[:3])[1:], "9999-12-31"],
        dates(_DATES[seed % len(_DATES)]),
        [" ".join(random.choice(_WORDS, 5)) for _ in range(n_rows)],
    ]
    names = random.choice(_NAMES, len(columns), replace=False).tolist()
    table = {
        name: ["" if random.random() < 0.05 else cell for cell in cells]
        for name, cells in zip(names, columns, strict=True)
    }
    labels, noisy = LABELS[seed % len(LABELS)], signal + random.normal(size=n_rows)
    y = np.take(labels, noisy.argsort().argsort() * len(labels) // n_rows) if labels else noisy
    return table | {"target": list(map(str, y))}


def bare_answers(path, table):
    """The columns that `predict` writes, from ONNX Runtime alone."""
    session = onnxruntime.InferenceSession(path)
    info = json.loads(session.get_modelmeta().custom_metadata_map["automl_elm"])
    feeds = {}
    for column in info["schema"]["columns"]:
        cells = table[column["name"]]
        if column["kind"] == "number":
            feeds[column["input"]] = np.array(
                [None if c in ("", "NA", "?") else c for c in cells], float
            )
        else:
            feeds[column["input"]] = np.array(cells, object)
    if not info["classes"]:
        names = ["prediction", "lower", "upper"]
        return dict(zip(names, session.run(names, feeds), strict=True))
    labels, probabilities = session.run(["prediction", "probabilities"], feeds)
    shares = zip(info["classes"], probabilities.T, strict=True)
    return {"prediction": labels} | {f"probability_{label}": p for label, p in shares}
