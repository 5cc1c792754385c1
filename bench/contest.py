"""Several tools doing one job in turn: their speed, memory and output, and whether they give the same answer."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bench.processes import BenchError, Usage, summarise
from bench.setting import Bench, size_of
from bench.tables import Table, megabytes, note, times

Answer = Mapping[str, object]


class Contender(NamedTuple):
    name: str
    run: Callable[[Path], Usage]  # does the job, writing into the empty folder that it is given
    answer: Callable[[Path], Answer]  # reads totals back from that folder; not timed
    once: bool = False  # too slow to repeat


class Result(NamedTuple):
    usage: Usage
    disk_bytes: int
    folder: Path  # holds what the last run wrote


def contest(
    bench: Bench, contenders: Sequence[Contender], input_bytes: int, gzip_bytes: int | None = None
) -> dict[str, Result]:
    """Runs the contenders in turn, `bench.runs` times over, and prints a table. Ratios are to the first contender."""
    usages: dict[str, list[Usage]] = {contender.name: [] for contender in contenders}
    folders: dict[str, Path] = {}
    for round_number in range(bench.runs):
        for index, contender in enumerate(contenders):
            if not (contender.once and round_number):
                folders[contender.name] = bench.scratch(f"contender-{index}")
                os.sync()  # or this run would pay for the writes of the last
                usages[contender.name].append(contender.run(folders[contender.name]))
    results = {name: Result(summarise(usages[name]), size_of(folder), folder) for name, folder in folders.items()}
    answers = {contender.name: contender.answer(folders[contender.name]) for contender in contenders}
    _print(results, input_bytes, gzip_bytes)
    check_agreement(answers)
    return results


def check_agreement(answers: Mapping[str, Answer]) -> None:
    """Raises unless every answer is part or all of the first, and says something."""
    (first, reference), *_ = answers.items()
    for name, answer in answers.items():
        if not any(answer.values()):
            raise BenchError(f"{name} found nothing: {answer}")
        for key, value in answer.items():
            if key not in reference or reference[key] != value:
                raise BenchError(f"Answers disagree on {key}: {first} has {reference.get(key)}, {name} has {value}.")
    if len(answers) > 1:
        note("Answers agree: " + ", ".join(f"{key} = {value}" for key, value in reference.items()) + ".")


def _print(results: Mapping[str, Result], input_bytes: int, gzip_bytes: int | None) -> None:
    (first, reference), *_ = results.items()
    note(
        f"Input: {megabytes(input_bytes)} MB" + (f", {megabytes(gzip_bytes)} MB under gzip -6." if gzip_bytes else ".")
    )
    columns = ["", "MB/s", "s", "CPU s", f"Time / {first}", "Peak RSS MB", "Peak PSS MB", "Disk MB"]
    table = Table(*columns, *(["Disk / gzip -6"] if gzip_bytes else []))
    for name, (usage, disk_bytes, _) in results.items():
        table.row(
            name,
            megabytes(input_bytes / usage.seconds),
            usage.seconds,
            usage.cpu_seconds,
            times(usage.seconds / reference.usage.seconds),
            megabytes(usage.rss),
            megabytes(usage.pss),
            megabytes(disk_bytes),
            *([times(disk_bytes / gzip_bytes)] if gzip_bytes else []),
        )
