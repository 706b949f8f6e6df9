"""Prometheus metrics and the log of unusable columns. Neither holds what a caller wrote."""

import threading
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from automl_elm.errors import Notify
from automl_elm.runtime.unusable import Streaks, joined, streak_notices
from automl_elm.server.live import Live, Served

_BUCKETS = [step * 10.0**power for power in range(-4, 1) for step in (1, 2.5, 5)]
# Among millions of requests, a short streak comes about by chance.
_FEWEST_ROWS, _CHANCE = 20, 1e-9


class Monitor(Collector):
    def __init__(self, live: Live, notify: Notify) -> None:
        self._live, self._notify, self._lock = live, notify, threading.Lock()
        self._served = live.current  # of whose columns the next three speak
        self._streaks: Streaks = {}
        self._unusable: dict[str, str] = {}
        self._logged: set[str] = set()
        self.registry = registry = CollectorRegistry()
        self.requests = Counter(
            "automl_elm_requests", "Requests answered.", ["path", "status"], registry=registry
        )
        self._rows = Counter("automl_elm_rows", "Rows scored.", ["version"], registry=registry)
        self.seconds = Histogram(
            "automl_elm_invocation_seconds",
            "From the headers of a scored request to its reply.",
            buckets=[round(bound, 6) for bound in _BUCKETS],
            registry=registry,
        )
        ProcessCollector(registry=registry)
        registry.register(self)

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

    def collect(self) -> Iterator[Metric]:
        live, served = self._live, self._live.current
        model = GaugeMetricFamily(
            "automl_elm_model_info", "The model that answers.", labels=["name", "version"]
        )
        model.add_metric([served.name, served.version], 1)
        yield model
        unusable = GaugeMetricFamily(
            "automl_elm_column_unusable",
            "1 while a column arrives all blank or all unseen.",
            labels=["column"],
        )
        for name in self._unusable:
            unusable.add_metric([name], 1)
        yield unusable
        yield GaugeMetricFamily(
            "automl_elm_model_stale",
            "1 while the registry is unreachable or names a version that does not load.",
            live.problem is not None,
        )
        yield CounterMetricFamily(
            "automl_elm_poll_failures", "Looks at the registry that failed.", live.failures
        )
