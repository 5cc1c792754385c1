"""The messages that the tables are made of.

A run prints five messages for each event, so those are `Shape`s: checked by a regular expression without groups, which
RE2 runs several times faster than one with them, and then split at their spaces.
"""

import re
from string import Formatter
from typing import NamedTuple

_VALUES = {
    "int": r"-?\d{1,18}",
    "float": r"(?:-?\d{1,30}(?:\.\d{1,30})?|NaN|[+-]Inf)",
    "word": r"[a-z]{1,30}",
    "name": r"[\w/][\w./:-]*",  # as Kubernetes allows: nothing that CSV must quote or a spreadsheet would run
    "spec": r"<CPU: *[\d.]+, GPU: *\d+ x \{ *\d+ *\}m \([ -~]*\)>",  # has spaces, so it can only come last
}


class Field(NamedTuple):
    column: str
    word: int  # which of the message's words holds it
    before: int  # bytes of that word before the value
    after: int


class Shape:
    """A message with `{column:type}` where its values stand, at most one in a word."""

    def __init__(self, table: str | None, kind: str | None, template: str) -> None:
        self.table = table  # None for a message that is frequent and says nothing new
        self.kind = kind  # None if the message has it as a value
        self.opening = template.partition("{")[0]
        self.num_spaces = template.count(" ")
        parts = Formatter().parse(template)
        self.pattern = "^" + "".join(re.escape(text) + _VALUES.get(of or "", "") for text, _, of, _ in parts) + "$"
        self.fields = [
            Field(found[2], index, len(found[1]), len(found[3]))
            for index, word in enumerate(template.split(" "))
            if (found := re.fullmatch(r"(.*)\{(\w+):\w+\}(.*)", word))
        ]


_PODS, _REPORTS, _FAILED = "_simulator_pod_lines", "_simulator_report_lines", "_simulator_failed_lines"
_FRAG = "[Report]; Frag amount: {frag_gpu_milli:float}; Frag ratio: {frag_percent:float}%;"
_ALLOC = (
    "[Alloc]; Used nodes: {used_nodes:int}; Used GPUs: {used_gpus:int}; Used GPU Milli: {used_gpu_milli:int};"
    " Total GPUs: {total_gpus:int}"
)

# Those with a short opening come last, when few messages are left to try them on.
SHAPES = (
    Shape(_REPORTS, None, _FRAG + " ({kind:word})"),
    Shape(_REPORTS, None, _FRAG + " Q124 ratio: {q124_percent:float}%; ({kind:word})"),
    Shape(_REPORTS, None, "[Report] Frag amount: {frag_gpu_milli:float} ({kind:word})"),
    Shape(_REPORTS, "alloc", _ALLOC + "; Arrived GPU Milli: {arrived_gpu_milli:int}"),
    Shape(_REPORTS, "alloc", _ALLOC),
    Shape(_PODS, "placed", "pod({pod:name}) is scheduled to node({node:name})"),
    Shape(_PODS, "rollback", "[deletePod] attempt to delete a non-scheduled pod({pod:name})"),
    Shape(_PODS, None, "[{event_index:int}] attempt to {kind:word} pod({pod:name})"),
    Shape(None, None, "[{event_index:int}] failed to schedule pod({pod:name}): {spec:spec}"),
    Shape(_FAILED, "failed", "  {pod:name}: {spec:spec}"),
)

# A message that begins like this and has none of the shapes is a reject.
DAMAGED = (
    r"^(?:\[Report\]|\[Alloc\]|\[\d+\] attempt to |\[deletePod\] attempt to delete a non|pod\(\S*\) is scheduled to )"
)

# The kinds of `_simulator_notes`. A line without a logrus message is matched whole.
NOTES = {
    "workload": r"Number of original workload pods: \d+",
    "analysis": r"=+ Cluster Analysis Results \(\w+\) =+",
    "resource": r" +\w+ *: *[\w.+-]+% \(\d+/\d+\)",
    "class": r"\w+ *: *[\w.+-]+ x 10\^3 \( *[\w.+-]+%\)",
    "frame": r"Allocation Ratio:|-{20}|={20,}",
    "evicted": r"\[DescheduleCluster\] Num of Descheduled Pods: \d+",
    "unscheduled": r"there are \d+ unscheduled pods",
    "verdict": r"(?:\x1b\[[\d;]*m)*(?:Success|Failed)!(?:\x1b\[[\d;]*m)*",
}
