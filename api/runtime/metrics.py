"""Prometheus metrics, summed over the workers. Their labels never come from a request's text."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, Gauge, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from api.runtime.shared import Shared

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)
_NOT_SUMMED = ("process_start_time_seconds", "process_max_fds")


class Metrics(Collector):
    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self.registry = registry = CollectorRegistry()
        registry.register(self)
        self.records = Gauge("whyerr_records", "Records in the index.", registry=registry)
        self.backlog = Gauge(
            "whyerr_embedding_backlog", "Records not embedded yet.", registry=registry
        )
        self.last_sync = Gauge(
            "whyerr_last_good_sync_timestamp_seconds",
            "When a sync last ended without a problem; 0 if none has.",
            registry=registry,
        )
        self.lag = Gauge(
            "whyerr_store_lag_seconds",
            "Since the cache was last known to have all that PostgreSQL has; 0 without --store.",
            registry=registry,
        )
        self.ahead = Gauge(
            "whyerr_ahead_of_store",
            "1 while this node has writes that PostgreSQL has lost. Run `whyerr rescue` on it.",
            registry=registry,
        )

    def count_request(self, route: str, status: int) -> None:
        self._shared.add(f"requests\t{route}\t{status}")

    def count_verdict(self, verdict: str) -> None:
        self._shared.add(f"verdicts\t{verdict}")

    def observe_stage(self, stage: str, seconds: float) -> None:
        self._shared.add(f"seconds\t{stage}", seconds)
        self._shared.add(f"bucket\t{stage}\t{bisect_left(_SECONDS, seconds)}")

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily(
            "whyerr_requests", "HTTP requests.", labels=["route", "status"]
        )
        verdicts = CounterMetricFamily("whyerr_verdicts", "Answers given.", labels=["verdict"])
        stages = HistogramMetricFamily(
            "whyerr_stage_seconds", "Time in each stage of answering.", labels=["stage"]
        )
        totals, bounds = self._shared.totals(), [*map(str, _SECONDS), "+Inf"]
        for counter, total in totals.items():
            kind, *labels = counter.split("\t")
            if family := {"requests": requests, "verdicts": verdicts}.get(kind):
                family.add_metric(labels, total)
            elif kind == "seconds":
                counts = (totals.get(f"bucket\t{labels[0]}\t{n}", 0) for n in range(len(bounds)))
                stages.add_metric(labels, list(zip(bounds, accumulate(counts), strict=True)), total)
        yield from (requests, verdicts, stages, *self._processes())

    def _processes(self) -> Iterator[Metric]:
        by_name: dict[str, list[Metric]] = defaultdict(list)
        for pid in self._shared.process_ids():
            for metric in ProcessCollector(pid=pid.__str__, registry=None).collect():
                by_name[metric.name].append(metric)
        for name, metrics in by_name.items():
            join: Callable[[Iterator[float]], float] = min if name in _NOT_SUMMED else sum
            first, value = metrics[0], join(metric.samples[0].value for metric in metrics)
            first.samples = [first.samples[0]._replace(value=value)]
            yield first
