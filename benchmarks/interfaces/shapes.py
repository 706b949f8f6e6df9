"""Seeded tables of awkward shapes. None of them took part in choosing the search's settings."""

import numpy as np
import pandas as pd

SHAPES = {  # rows, number columns, classes (0 for numbers), levels of each of two categories
    "small": (300, 6, 2, 4),
    "tall": (300_000, 10, 0, 10),
    "wide": (2_000, 1_000, 2, 4),
    "many classes": (20_000, 20, 200, 4),
    "many categories": (30_000, 6, 0, 5_000),
}


def tables(shape):
    """The rows to tune on, and up to 2,000 new ones."""
    n_train, n_numbers, n_classes, n_levels = SHAPES[shape]
    n_rows = n_train + min(n_train, 2000)
    random = np.random.default_rng(0)
    x, codes = random.standard_normal((n_rows, n_numbers)), random.integers(n_levels, size=n_rows)
    signal = np.column_stack([x[:, :4], x[:, 0] * x[:, 1], random.normal(size=n_levels)[codes]])
    scores = signal @ random.normal(0, 2, (6, n_classes or 1))
    scores += random.gumbel(size=scores.shape)
    frame = pd.DataFrame(x.round(4)).add_prefix("x")
    words = {"shop": codes, "brand": random.integers(n_levels, size=n_rows)}
    frame = frame.assign(**{name: [f"{name} {k}" for k in each] for name, each in words.items()})
    frame["target"] = [f"c{k}" for k in scores.argmax(1)] if n_classes else scores[:, 0]
    new = frame[n_train:]
    return frame[:n_train], new[new["target"].isin(frame["target"][:n_train])] if n_classes else new
