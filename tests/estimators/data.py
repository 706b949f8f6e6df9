"""Small seeded tables on raw scales, and a way to run a converted estimator."""

import numpy as np
from skl2onnx import to_onnx

from automl_elm.runtime.session import open_session

NAMES = np.array(["oak", "elm", "ash", "fir"])
_UNITS, _OFFSETS = np.array([1, 1e3, 1e-3, 5]), np.array([0, 1e4, 0, -20])


def table(kind, n=160):
    """`kind` is a number of classes, or 0 for a number."""
    random = np.random.default_rng(0)
    z = random.normal(size=(n, 4))
    if kind:
        labels = random.permutation(n) % kind
        z, y = z + 3.2 * np.eye(4)[labels], NAMES[labels]
    else:
        y = 500 + 40 * (z[:, 0] - z[:, 1] + np.sin(2 * z[:, 2]) / 2 + random.normal(0, 0.1, n))
    return z * _UNITS + _OFFSETS, y


def outputs(model, x):
    return getattr(model, "predict_proba", model.predict)(x)


def run_converted(model, x, **options):
    """A frame goes in column by column."""
    converted = to_onnx(model, x[:1], **options)
    feeds = {name: x[[name]].to_numpy() for name in x} if hasattr(x, "columns") else {"X": x}
    return open_session(converted.SerializeToString(), 1).run(None, feeds)
