import os

import pytest

from automl_elm.resources import available_bytes, available_cores


def contain(root, groups, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": "900000000"}),
        ("0::/pod/box", {"pod/box/memory.max": "max", "pod/memory.max": "900000000"}),
        ("5:cpu:/box\n4:memory:/box", {"memory/memory.limit_in_bytes": "900000000"}),
    ],
)
def test_a_containers_limit_counts_as_the_machines_memory(tmp_path, groups, files):
    assert available_bytes(tmp_path) > 9e8
    contain(tmp_path, groups, files)
    assert available_bytes(tmp_path) == 9e8


@pytest.mark.parametrize(
    ("groups", "files", "n_cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/pod/box", {"pod/box/cpu.max": "max 100000", "pod/cpu.max": "250000 100000"}, 3),
        ("5:cpu:/box", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ("5:cpu:/box", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, groups, files, n_cores):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    contain(tmp_path, groups, files)
    assert available_cores(tmp_path) == n_cores
