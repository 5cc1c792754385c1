"""Logs of hkust-adsl/kubernetes-scheduler-simulator: one run a file, written by logrus."""

from logstore.formats.contract import Export, Family
from logstore.formats.simulator.export import write_analysis

_LINE = {"source_id": "BIGINT", "pos": "BIGINT", "ts": "TIMESTAMP", "kind": "VARCHAR"}

STORED = {
    "_simulator_pod_lines": {**_LINE, "event_index": "BIGINT", "pod": "VARCHAR", "node": "VARCHAR"},
    "_simulator_report_lines": {
        **_LINE,
        "frag_gpu_milli": "DOUBLE",
        "frag_percent": "DOUBLE",
        "q124_percent": "DOUBLE",
        "used_nodes": "BIGINT",
        "used_gpus": "BIGINT",
        "used_gpu_milli": "BIGINT",
        "total_gpus": "BIGINT",
        "arrived_gpu_milli": "BIGINT",
    },
    "_simulator_failed_lines": {**_LINE, "pod": "VARCHAR", "spec": "VARCHAR"},
    # The few dozen other lines of a run that the views need. They take them apart themselves.
    "_simulator_notes": {**_LINE, "message": "VARCHAR", "line": "VARCHAR"},
}

FAMILY = Family(
    formats=("simulator",),
    stored=STORED,
    exports={
        "simulator": Export("Write the files of the Kubernetes scheduler simulator's analysis.py.", write_analysis)
    },
)
