"""Prometheus metrics. No label holds anything that a caller wrote."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from automl_elm.server.live import Live

_BUCKETS = [step * 10.0**power for power in range(-4, 1) for step in (1, 2.5, 5)]


class Monitor(Collector):
    def __init__(self, live: Live) -> None:
        self._live = live
        self.registry = registry = CollectorRegistry()
        self.requests = Counter(
            "automl_elm_requests", "Requests answered.", ["path", "status"], registry=registry
        )
        self.rows = Counter("automl_elm_rows", "Rows scored.", ["version"], registry=registry)
        self.seconds = Histogram(
            "automl_elm_invocation_seconds",
            "From the headers of a scored request to its reply.",
            buckets=[round(bound, 6) for bound in _BUCKETS],
            registry=registry,
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        live, served = self._live, self._live.current
        model = GaugeMetricFamily(
            "automl_elm_model_info", "The model that answers.", labels=["name", "version"]
        )
        model.add_metric([served.name, served.version], 1)
        yield model
        yield GaugeMetricFamily(
            "automl_elm_model_stale",
            "1 while the registry is unreachable or names a version that does not load.",
            live.problem is not None,
        )
        yield CounterMetricFamily(
            "automl_elm_poll_failures", "Looks at the registry that failed.", live.failures
        )
