import pickle
from contextlib import ExitStack

import numpy as np
import polars as pl
import pytest

from automl_elm import InputError
from automl_elm.streaming import reading
from automl_elm.streaming.reading import read_table
from automl_elm.table.options import TableOptions
from tests.tuning.test_failures import files_limited_to

N = 40_000
X = np.random.default_rng(0).normal(size=N)


@pytest.fixture
def read(folder, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_CELLS", 3000)
    with ExitStack() as stack:
        yield lambda source, most_bytes=2e5, seed=0: read_table(
            source, TableOptions(), most_bytes, 1, folder, seed, stack, lambda _: None
        )


def test_a_table_that_fits_is_read_table(read):
    dataset, table = read({"x": X, "y": 2 * X}, most_bytes=1e8)
    assert dataset.n_rows == N and table is None


def test_the_sample_of_a_sorted_table_is_uniform_and_the_spool_holds_every_row(read, folder):
    dataset, table = read({"x": X, "y": np.arange(N) + 0.5})
    assert dataset.n_rows == table.sample_size < N / 10 and table.n_rows == N
    np.testing.assert_array_equal(dataset.y + 0.5, dataset.lines)
    counts = np.histogram(dataset.y, 5, (0, N))[0]
    assert np.abs(counts - counts.mean()).max() < 4 * np.sqrt(counts.mean())
    blocks = [pickle.loads(each) for _, chunk in table.spool.chunks() for each in chunk]
    assert sorted(np.concatenate([block.lines for block in blocks])) == list(range(1, N + 1))
    assert [path.name for path in folder.iterdir()] == ["mlflow.db"]


def test_rare_classes_survive_and_rows_without_a_label_take_no_place(read):
    labels = np.array(["common", ""] * (N // 2), object)
    labels[[30_001, 30_003, 30_005]], labels[-1] = "three", "one"
    dataset, table = read({"x": X, "label": labels.tolist()})
    assert dataset.classes == ["common", "one", "three"] and table.n_rows == N // 2 + 4
    assert np.bincount(dataset.y)[1:].tolist() == [1, 3] and dataset.n_rows >= table.sample_size


def test_rare_values_of_a_number_are_not_favoured(read):
    counts = np.random.default_rng(1).geometric(0.05, N)
    dataset, table = read({"x": X, "count": counts})
    assert dataset.task == "regression" and dataset.n_rows == table.sample_size
    assert abs(dataset.y.mean() - counts.mean()) < 4 * counts.std() / np.sqrt(dataset.n_rows)


def test_the_hash_covers_rows_outside_the_sample(read):
    frame = pl.DataFrame({"x": X, "y": 2 * X})
    dataset, table = read(frame)
    assert read(frame.clone())[1].spool.data_hash == table.spool.data_hash
    frame[int(np.setdiff1d(np.arange(N), dataset.lines - 1)[-1]), "x"] = 0.0
    assert read(frame)[1].spool.data_hash != table.spool.data_hash


def test_too_little_memory_or_disk_is_explained(read):
    with pytest.raises(InputError, match="Raise --max-memory"):
        read({"x": X, "y": 2 * X}, most_bytes=1e4)
    with files_limited_to(50_000), pytest.raises(InputError, match="Make room there"):
        read({"x": X, "y": 2 * X})
