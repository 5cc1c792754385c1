"""What every workload is given: the command line's settings, a cache of inputs and scratch space."""

import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MB = 10**6
GB = 10**9


@dataclass(frozen=True)
class Bench:
    work: Path
    scale: float = 1.0
    runs: int = 3
    spark_seed: Path | None = None

    def scaled(self, full_size: float) -> int:
        """A size or a count at this run's scale."""
        return max(1, round(full_size * self.scale))

    def input(self, name: str, make: Callable[[Path], object]) -> Path:
        """The folder that `make` filled, now or in an earlier run. `name` must hold all that its content depends on."""
        folder = self.work / "inputs" / name
        if not folder.exists():
            started = time.perf_counter()
            unfinished = emptied(folder.with_name(f"{name}.unfinished"))
            make(unfinished)
            unfinished.rename(folder)
            print(f"made {name} in {time.perf_counter() - started:.1f} s", file=sys.stderr)
        return folder

    def scratch(self, name: str) -> Path:
        """An empty folder, which lasts until the workload ends."""
        return emptied(self.work / "scratch" / name)

    def clear_scratch(self) -> None:
        emptied(self.work / "scratch")


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def size_of(path: Path) -> int:
    """The bytes in a file, or in all files under a folder."""
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
