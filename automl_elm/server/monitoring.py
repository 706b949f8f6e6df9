"""Prometheus metrics and the log of unusable columns. Neither holds what a caller wrote."""

import threading
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.exposition import generate_latest

from automl_elm.errors import Notify
from automl_elm.runtime.unusable import Streaks, joined, streak_notices
from automl_elm.server.live import Live, Served

_BUCKETS = [round(step * 10.0**power, 6) for power in range(-4, 1) for step in (1, 2.5, 5)]
# Among millions of requests, a short streak comes about by chance.
_FEWEST_ROWS, _CHANCE = 20, 1e-9


class Monitor:
    def __init__(self, live: Live, notify: Notify) -> None:
        self._notify, self._lock = notify, threading.Lock()
        self._served = live.current  # of whose columns the next three speak
        self._streaks: Streaks = {}
        self._unusable: dict[str, str] = {}
        self._logged: set[str] = set()
        self._registry = registry = CollectorRegistry()
        ours: dict[str, Any] = {"namespace": "automl_elm", "registry": registry}
        self.requests = Counter("requests", "Requests answered.", ["path", "status"], **ours)
        self.seconds = Histogram(
            "invocation_seconds", "From a request's headers to its reply.", buckets=_BUCKETS, **ours
        )
        self._rows = Counter("rows", "Rows scored.", ["version"], **ours)
        self._model = Gauge("model_info", "The model that answers.", ["name", "version"], **ours)
        self._columns = Gauge("column_unusable", "1 while all blank or unseen.", ["column"], **ours)
        stale = Gauge("model_stale", "1 while the server cannot follow the alias.", **ours)
        stale.set_function(lambda: live.problem is not None)
        registry.register(live.failures)
        ProcessCollector(registry=registry)

    def count_rows(
        self, served: Served, n_rows: int, streaks: Streaks, warnings: dict[str, str]
    ) -> None:
        """Requests of one row show an unusable column only together. Each is logged once."""
        self._rows.labels(served.version).inc(n_rows)
        if not n_rows or not (streaks or self._streaks):
            return
        with self._lock:
            if served is not self._served:
                self._served, self._streaks, self._logged = served, {}, set()
            self._streaks = joined(self._streaks, streaks)
            lasting = streak_notices(served.model.info, self._streaks, _FEWEST_ROWS, _CHANCE)
            self._unusable = warnings | lasting
            for name in self._unusable.keys() - self._logged:
                self._logged.add(name)
                self._notify(f"In the latest requests to {served}: {self._unusable[name]}")

    def page(self, served: Served) -> bytes:
        self._model.clear()
        self._model.labels(served.name, served.version).set(1)
        self._columns.clear()
        for name in self._unusable:
            self._columns.labels(name).set(1)
        return generate_latest(self._registry)
