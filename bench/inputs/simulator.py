"""Logs in the form of the Kubernetes scheduler simulator's, from a toy scheduler that fills nodes at random."""

import random
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bench.setting import Bench

GPUS_PER_NODE = 4
_NODE_MILLI = GPUS_PER_NODE * 1000
_CLASSES = ("q1_lack_both", "q2_lack_gpu", "q3_satisfied", "q4_lack_cpu", "xl_satisfied", "xr_lack_cpu", "no_access")
_NODES_TRIED = 40
_POLICIES = ("FGD", "BestFit", "DotProd", "GpuPacking", "Random")


class Pod(NamedTuple):
    name: str
    cores: float = 4.0
    gpus: int = 1
    milli: int = 1000
    models: str = ""

    @property
    def demand(self) -> int:
        return self.gpus * self.milli

    @property
    def spec(self) -> str:
        return f"<CPU: {self.cores:6.2f}, GPU: {self.gpus} x {{{self.milli:<4}}}m ({self.models})>"


def log_name(policy: str = "FGD1000", seed: int = 42, tune: float = 1.3) -> str:
    cluster = f"cc_owdefault_dr0.0_tn{tune}_ts{seed}_if1.0_md{seed:04}"
    return f"log-{cluster}.yaml-sc_{policy}_deshare_gsbest_md7a3f.yaml.log"


class Simulation:
    """Call its methods in the order of a run, then take `text`. It knows what the right answers are."""

    def __init__(self, num_nodes: int, num_pods: int, seed: int = 0) -> None:
        self.running: dict[Pod, int] = {}  # -> its node
        self.history: list[tuple[str, str, int]] = []  # event, pod, pods running after it
        self._random = random.Random(seed)
        self._used = [0] * num_nodes
        self._lines = ["cluster.KubeConfig=", "cluster.CustomCluster=data/pod_list_default"]
        self._now = datetime(2026, 3, 4, 9)
        self._tick()
        self._start_phase()
        self._say("Scheduler Config: simon-scheduler")
        self._say(f"Number of original workload pods: {num_pods}", end="")

    @property
    def text(self) -> str:
        return "\n".join(self._lines) + "\n"

    def create(self, pod: Pod) -> None:
        self._say(f"[{self._index}] attempt to create pod({pod.name})")
        self._arrived += pod.demand
        first, count = self._random.randrange(len(self._used)), len(self._used)
        tried = (node % count for node in range(first, first + min(count, _NODES_TRIED)))
        node = next((node for node in tried if self._used[node] + pod.demand <= _NODE_MILLI), None)
        if node is None:
            self._say(f"[deletePod] attempt to delete a non-scheduled pod({pod.name})")
            self._say(f"[{self._index}] failed to schedule pod({pod.name}): {pod.spec}")
            self._failed.append(pod)
        else:
            self._say(f"pod({pod.name}) is scheduled to node({node * 7 % count:04}-node-{node:04})")
            self.running[pod] = node
            self._used[node] += pod.demand
        self._end_event("failed" if node is None else "create", pod)

    def delete(self, pod: Pod) -> None:
        self._say(f"[{self._index}] attempt to delete pod({pod.name})")
        event = "delete" if pod in self.running else "skipped"
        self._remove([pod])
        self._end_event(event, pod)

    def analyse(self, tag: str) -> None:
        """Ends a phase."""
        if self._failed:
            self._say("Failed Pods in detail:")
            for pod in self._failed:
                self._say(f"  {pod.name}: {pod.spec}")
            self._lines.append(self._head)
        self._say(f"========== Cluster Analysis Results ({tag}) ==========", end="")
        self._say("Allocation Ratio:")
        nodes, used, cores = len(self._used), sum(self._used), sum(pod.cores for pod in self.running)
        for name, amount, total in (
            ("MilliCpuLeft", round(cores * 1000), nodes * 96_000),
            ("Memory", len(self.running) << 33, nodes << 39),
            ("Gpu", -(-used // 1000), nodes * GPUS_PER_NODE),
            ("MilliGpu", used, nodes * _NODE_MILLI),
        ):
            self._say(f"    {name:<8}: {100 * amount / total:4.1f}% ({amount}/{total})")
        idle, weights = (nodes * _NODE_MILLI - used) / 1000, [self._random.random() for _ in _CLASSES]
        shares = [weight / sum(weights) for weight in weights]
        for name, share in zip(_CLASSES, shares, strict=True):
            self._say(f"{name:<13}: {idle * share:6.2f} x 10^3 ({100 * share:5.2f}%)")
        self._lines.append(f"{self._head} msg={'-' * 20}")
        self._say(f"idle_gpu_milli: {idle:6.2f} x 10^3 (100.0%)")
        self._say(f"frag_gpu_milli: {idle * (1 - shares[2]):6.2f} x 10^3 ({100 * (1 - shares[2]):5.2f}%)")
        self._say("=" * 46, end="")
        self._lines.append(self._head)
        self._start_phase()

    def inflate(self, pods: list[Pod], tag: str) -> None:
        for pod in pods:
            self.create(pod)
        self.analyse(tag)
        self._remove(pods)

    def deschedule(self, pods: list[Pod]) -> None:
        self._remove(pods)
        self.analyse("PostEviction")
        self._say(f"[DescheduleCluster] Num of Descheduled Pods: {len(pods)}")
        for pod in pods:
            self.create(pod)
        self.analyse("PostDeschedule")

    def finish(self, unscheduled: int) -> None:
        if unscheduled:
            self._lines.append(f"there are {unscheduled} unscheduled pods")
            self._say(f"there are {unscheduled} unscheduled pods")
        self._lines.append("Failed!" if unscheduled else "Success!")

    def _start_phase(self) -> None:
        self._index = self._arrived = 0
        self._failed: list[Pod] = []

    def _remove(self, pods: Iterable[Pod]) -> None:
        for pod in pods:
            if pod in self.running:
                self._used[self.running.pop(pod)] -= pod.demand

    def _end_event(self, event: str, pod: Pod) -> None:
        self.history.append((event, pod.name, len(self.running)))
        used, total = sum(self._used), len(self._used) * GPUS_PER_NODE
        busy = len(self._used) - self._used.count(0)
        idle, share = total * 1000 - used, 0.1 + 0.8 * (used / total / 1000) ** 3 + self._random.random() / 100
        frag = "[Report]; Frag amount: {:.2f}; Frag ratio: {:.2f}%;".format
        self._say(f"{frag(idle * share, 100 * share)} Q124 ratio: {70 * share:.2f}%; (origin)")
        self._say(f"{frag(idle * share**1.5, 100 * share**1.5)} (bellman)")
        self._say(
            f"[Alloc]; Used nodes: {busy}; Used GPUs: {busy * GPUS_PER_NODE}; Used GPU Milli: {used};"
            f" Total GPUs: {total}; Arrived GPU Milli: {self._arrived}"
        )
        self._index += 1
        if self._index % 16 == 0:
            self._tick()

    def _tick(self) -> None:
        self._now += timedelta(seconds=1)
        self._head = f'time="{self._now.isoformat()}Z" level=info'

    def _say(self, message: str, end: str = r"\n") -> None:
        self._lines.append(f'{self._head} msg="{message}{end}"')


def tuned_run(num_nodes: int, seed: int, tune: float = 1.3) -> Simulation:
    """The usual experiment: pods arrive until they have asked for `tune` times the cluster's GPUs."""
    chance, demand = random.Random(seed), 0
    pods: list[Pod] = []
    while demand < tune * num_nodes * _NODE_MILLI:
        gpus, milli = chance.choice([(0, 0), (1, 230), (1, 470), (1, 810), (1, 810), (1, 1000), (1, 1000), (2, 1000)])
        name = f"paib-gpu/openb-pod-{chance.randrange(8000):04}-tuned-{len(pods)}"
        pods.append(Pod(name, chance.choice([3.15, 4.0, 8.0, 11.3, 11.91, 18.71]), gpus, milli))
        demand += pods[-1].demand
    simulation = Simulation(num_nodes, len(pods), seed)
    for pod in pods:
        simulation.create(pod)
    simulation.analyse("InitSchedule")
    simulation.finish(len(pods) - len(simulation.running))
    return simulation


def experiment(bench: Bench, num_runs: int, num_nodes: int, variants: int = 12) -> Path:
    """A tree of runs, <workload>/<policy>/<tune>/<seed>/. A run repeats under a new name every `variants` runs."""

    def make(folder: Path) -> None:
        text = cache(lambda variant: tuned_run(num_nodes, variant).text)
        for number in range(num_runs):
            policy, seed = _POLICIES[number % len(_POLICIES)], 42 + number // len(_POLICIES)
            log = folder / "pod_list_default" / policy / "1.3" / str(seed) / log_name(f"{policy}1000", seed)
            log.parent.mkdir(parents=True)
            log.write_text(text(number % variants))

    return bench.input(f"simulator-{num_runs}x{num_nodes}", make)
