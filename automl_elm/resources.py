"""This process's share of the machine: its affinity, and the limits of its control groups."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ROOT = Path("/")


def available_cores(root: Path = _ROOT) -> int:
    quotas = [math.inf]
    for group in _control_groups(root):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # absent, or "max"
                quota, period = map(int, " ".join((group / f).read_text() for f in files).split())
                quotas += [math.ceil(quota / period)] * (quota > 0)
    return int(min(os.process_cpu_count() or 1, *quotas))


def available_bytes(root: Path = _ROOT) -> float:
    import psutil  # a server's image has none

    limits = [float(psutil.virtual_memory().total)]
    for group in _control_groups(root):
        for file in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                limits.append(int((group / file).read_text()))
    return min(limits)


def _control_groups(root: Path) -> Iterator[Path]:
    """The folders of all that hold this process, in versions 1 and 2. Only Linux has any."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, place = line.split(":", 2)
            group = Path(place.lstrip("/"))
            for each in (group, *group.parents):
                yield root / "sys/fs/cgroup" / controllers / each
