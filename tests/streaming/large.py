"""Tables that count as larger than memory, at a size that suits a test."""

from pathlib import Path

import numpy as np
import polars as pl

from automl_elm.streaming import reading, spool
from automl_elm.tuning.memory import Memory

N = 30_000
SPACE = """
models:
  elm: {family: elm, params: {L: 150, scale: 2, C: {low: 0.5, high: 5}, target: [sqrt]}}
  grown: {family: elm, params: {solver: grown, L: 100, C: 0.2}}
"""


def shrink_memory(monkeypatch):
    """Room for about 2,000 rows, and a table of many chunks."""
    monkeypatch.setattr(Memory, "table_bytes", 6e5)
    monkeypatch.setattr(reading, "BLOCK_CELLS", 12_000)
    monkeypatch.setattr(spool, "CHUNK_BYTES", 200_000)
    Path("space.yaml").write_text(SPACE)
    return {"space": "space.yaml", "trials": 2, "jobs": 1, "track": False, "out": "model.onnx"}


def table(n=N, seed=0, n_classes=0):
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, n)).round(3)
    colour = random.choice(["red", "green", "blue"], n)
    y = np.sin(2 * a) + 0.5 * a * b + (colour == "red") + noise
    y = np.array(["low", "mid", "top"])[np.digitize(y, [0, 1.5])] if n_classes else (y + 9) ** 2
    return pl.DataFrame({"a": a, "b": b, "colour": colour, "y": y})
