import pytest

from bench.inputs.simulator import Pod, Simulation, log_name


@pytest.fixture
def save(tmp_path):
    """Writes a log under `tmp_path/logs`, and gives its path."""

    def save(text, folder="", name=None):
        path = tmp_path / "logs" / folder / (name or log_name())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.fixture
def eventful():
    """A finished run on one node of four GPUs, with failures, deletes, two inflations and a descheduling."""
    a, b, c, d = (Pod(f"ns/{name}", milli=500) for name in "abcd")
    big, other = Pod("ns/big", 18.71, 8, 1000, "V100|A10"), Pod("ns/other", 4.1, 8)
    clones = [Pod(f"ns/a-clone-{number}") for number in range(3)]
    run = Simulation(num_nodes=1, num_pods=7)
    for pod in (a, other, b, big, c, big._replace(name="ns/big-2")):
        run.create(pod)
    for pod in (big, b, b):
        run.delete(pod)
    for pod in (b, d):
        run.create(pod)
    run.analyse("InitSchedule")
    run.inflate(clones, "ScheduleInflation")
    run.deschedule([a, c])
    run.inflate(clones, "DescheduleInflation")
    run.finish(unscheduled=3)
    return run
