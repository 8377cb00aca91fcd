"""Prometheus metrics. Their labels never come from a request's text."""

import os
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)
_GAUGES = {
    "records": "Records in the index.",
    "embedding_backlog": "Records not embedded yet.",
    "last_good_sync_timestamp_seconds": "When a sync last ended without a problem; 0 if none has.",
    "store_lag_seconds": "Since the cache was last known to be up to date; 0 without --store.",
    "ahead_of_store": "1 while this node has writes that PostgreSQL has lost. Run `whyerr rescue`.",
}


class Metrics(Collector):
    """Counters are summed over the workers. Gauges are read by the worker that is scraped."""

    def __init__(self, workers: int, read_gauges: Callable[[], dict[str, float]]) -> None:
        self._read_gauges = read_gauges
        self.registry = CollectorRegistry()
        self.registry.register(self)
        if workers == 1:  # With more, each scrape could describe another process.
            ProcessCollector(registry=self.registry)
        own: CollectorRegistry | None = self.registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:  # Each worker counts in files there.
            MultiProcessCollector(self.registry)  # type: ignore[no-untyped-call]
            own = None
        self._requests = Counter("whyerr_requests", "Requests.", ["route", "status"], registry=own)
        self._verdicts = Counter("whyerr_verdicts", "Answers given.", ["verdict"], registry=own)
        self._stages = Histogram(
            "whyerr_stage_seconds", "Time in each stage.", ["stage"], buckets=_SECONDS, registry=own
        )

    def count_request(self, route: str, status: int) -> None:
        self._requests.labels(route, status).inc()

    def count_verdict(self, verdict: str) -> None:
        self._verdicts.labels(verdict).inc()

    def observe_stage(self, stage: str, seconds: float) -> None:
        self._stages.labels(stage).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        for name, value in self._read_gauges().items():
            yield GaugeMetricFamily(f"whyerr_{name}", _GAUGES[name], value)
