import math

import pytest

from automl_elm import InputError
from automl_elm.streaming.passes import Pace
from automl_elm.streaming.planning import Allowance, PassCost
from automl_elm.tuning import memory
from automl_elm.tuning.memory import Memory
from tests.tuning.tables import invoke


def test_the_default_follows_the_machine_and_workers_follow_the_limit(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10e9)
    monkeypatch.setattr(memory, "available_cores", lambda: 64)
    assert Memory.plan(math.inf, None, False) == Memory(8e9, 8)
    assert Memory.plan(1e9, None, False).n_workers == 1
    with pytest.raises(InputError, match="or lower --jobs"):
        Memory.plan(1e9, 4, False)


@pytest.mark.parametrize(("size", "message"), [("50MB", "Raise it"), ("lots", "is no size")])
def test_a_useless_limit_is_refused_at_once(folder, size, message):
    result = invoke("tune", "data.csv", "--max-memory", size)
    assert (
        result.exit_code == 2
        and message in result.stderr
        and [path.name for path in folder.iterdir()] == ["mlflow.db"]
    )


def test_less_time_or_memory_allows_fewer_nodes_and_a_smaller_gram_share():
    cost = PassCost(10_000_000, 20, 20, 1)
    ample, hurried, tight = (Allowance(cost, *each, 2) for each in [(99, 9e9), (9, 9e9), (99, 1e8)])
    assert hurried.most_nodes < ample.most_nodes > tight.most_nodes
    assert not ample.admits([ample.most_nodes] * 2)
    shares = [Pace(cost, [1000], seconds, False, False).share(2) for seconds in (1, 60, 300)]
    assert shares[0] == 0.01 < shares[1] < shares[2] == 1
