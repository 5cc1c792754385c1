"""Chooses where tasks run, and starts no process for a small job."""

from logstore.ingest.options import Options
from logstore.ingest.pool import LocalPool
from logstore.ingest.task import Runner

_BLOCKS_WORTH_A_POOL = 16  # a child takes about as long to start as this process takes to read that many


class Runners:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._pools: dict[int, LocalPool] = {}

    def __call__(self, weight: int) -> Runner:
        """The runner for this much work, in decoded bytes."""
        workers = self._options.num_workers() if weight > _BLOCKS_WORTH_A_POOL * self._options.block_bytes else 1
        if workers not in self._pools:
            self._pools[workers] = LocalPool(workers)
        return self._pools[workers]

    def __enter__(self) -> "Runners":
        return self

    def __exit__(self, *error: object) -> None:
        for pool in self._pools.values():
            pool.close()
