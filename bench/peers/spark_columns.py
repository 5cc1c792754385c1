"""The task table that the peers load: the scalars that `spark_tasks` has, by their path in a TaskEnd event."""

from collections.abc import Callable, Mapping
from typing import Any

INT, TEXT, BOOL = "int", "text", "bool"

TASK_END: dict[str, Any] = {
    "Event": TEXT,
    "Stage ID": INT,
    "Stage Attempt ID": INT,
    "Task End Reason": {"Reason": TEXT, "Description": TEXT},
    "Task Info": {
        **dict.fromkeys(["Task ID", "Index", "Attempt", "Launch Time", "Getting Result Time", "Finish Time"], INT),
        **dict.fromkeys(["Executor ID", "Host", "Locality"], TEXT),
        "Speculative": BOOL,
        "Accumulables": [{"ID": INT, "Update": TEXT}],  # a number for some, a string for others
    },
    "Task Metrics": {
        **dict.fromkeys(["Executor Deserialize Time", "Executor Run Time", "Executor CPU Time", "JVM GC Time"], INT),
        **dict.fromkeys(["Peak Execution Memory", "Result Size", "Result Serialization Time"], INT),
        **dict.fromkeys(["Memory Bytes Spilled", "Disk Bytes Spilled"], INT),
        "Shuffle Read Metrics": dict.fromkeys(
            ["Fetch Wait Time", "Remote Bytes Read", "Local Bytes Read", "Total Records Read"], INT
        ),
        "Shuffle Write Metrics": dict.fromkeys(
            ["Shuffle Bytes Written", "Shuffle Write Time", "Shuffle Records Written"], INT
        ),
        "Input Metrics": dict.fromkeys(["Bytes Read", "Records Read"], INT),
        "Output Metrics": dict.fromkeys(["Bytes Written", "Records Written"], INT),
    },
}


def spell(shape: Any, scalars: Mapping[str, str], struct: str, array: Callable[[str], str]) -> str:
    """A shape as an SQL type."""
    if isinstance(shape, dict):
        return f"{struct}(" + ", ".join(f'"{k}" {spell(v, scalars, struct, array)}' for k, v in shape.items()) + ")"
    return array(spell(shape[0], scalars, struct, array)) if isinstance(shape, list) else scalars[shape]


def columns(shape: Mapping[str, Any] = TASK_END, within: str = "") -> dict[str, str]:
    """Column name -> its dotted path, for each scalar and list."""
    found: dict[str, str] = {}
    for key, inner in shape.items():
        path = f'{within}"{key}"'
        found |= columns(inner, f"{path}.") if isinstance(inner, dict) else {key.lower().replace(" ", "_"): path}
    return found
