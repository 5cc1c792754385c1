"""A run's counters for Prometheus, on loopback."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from logstore.errors import UsageError
from logstore.ingest.summary import Summary


class _SummaryCollector(Collector):
    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._highest: dict[str, int] = {}

    def collect(self) -> Iterator[Metric]:
        summary = self._summary
        for name, meaning, value in (
            ("bytes", "Decompressed bytes ingested.", summary.ingested_bytes),
            ("records", "Records ingested, rejects included.", summary.num_records),
            ("rejects", "Records that their format could not read.", summary.num_rejects),
            ("batches", "Commits to the store.", summary.num_commits),
        ):
            # A provisional record can be withdrawn, and a counter that falls would read as a restart.
            self._highest[name] = max(value, self._highest.get(name, 0))
            yield CounterMetricFamily(f"logstore_{name}", meaning, self._highest[name])
        yield GaugeMetricFamily("logstore_failed_files", "Files that could not be read.", len(summary.failed))
        yield GaugeMetricFamily(
            "logstore_lag_bytes", "Bytes found and not yet read.", summary.planned_bytes - summary.read_bytes
        )
        since = summary.behind_since
        lag_s = 0 if since is None else time.monotonic() - since
        yield GaugeMetricFamily("logstore_lag_seconds", "How long ago the bytes now being read were found.", lag_s)


@contextmanager
def serve_metrics(port: int, summary: Summary) -> Iterator[None]:
    registry = CollectorRegistry()
    registry.register(_SummaryCollector(summary))
    try:
        server, _ = start_http_server(port, addr="127.0.0.1", registry=registry)
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot serve metrics on port {port}: {error}. Choose another --metrics-port.") from error
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
