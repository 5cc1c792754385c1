"""The workloads. A module here is found by itself: it has `WORKLOADS`, from a name to a function of a `Bench`.

The first line of the function's docstring is its title. It prints its tables as it gets them.
"""

import pkgutil
from collections.abc import Callable
from importlib import import_module

from bench.setting import Bench

Workload = Callable[[Bench], None]


def workloads() -> dict[str, Workload]:
    modules = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    return {name: workload for module in modules for name, workload in module.WORKLOADS.items()}
