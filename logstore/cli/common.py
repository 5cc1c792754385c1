"""What the commands share. Rich loads on first use, since most output does without it."""

from __future__ import annotations

import json
import sys
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logstore.display import safe as safe

if TYPE_CHECKING:
    from rich.console import Console


class TextOrJson(StrEnum):
    table = "table"
    json = "json"


StoreOption = Annotated[
    Path | None,
    typer.Option("--store", metavar="DIR", help="The store's folder (default: LOGSTORE_DIR, else ./.logstore)."),
]
MemoryOption = Annotated[
    str | None,
    typer.Option("--memory", metavar="SIZE", help="Past this (default: 1GiB), work spills to the temporary folder."),
]
FormatOption = Annotated[TextOrJson, typer.Option("--format", help="For people or for programs.")]


@cache
def console(*, stderr: bool) -> Console:
    """A console that reads no markup in strings; style with `rich.text.Text` or `style=`."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def stderr_console() -> Console:
    return console(stderr=True)


def note(message: str) -> None:
    """Tells the user something beside the result."""
    print(safe(message), file=sys.stderr)


def print_json(value: object) -> None:
    """In ASCII, so that it is harmless on a terminal too."""
    import msgspec

    print(msgspec.json.format(json.dumps(value, default=str)))  # `json` is slow to indent


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def readable_size(num_bytes: float) -> str:
    """As in `1.5 GiB`."""
    size = float(num_bytes)
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if abs(size) < 1023.5:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1024
    return f"{size:,.1f} PiB"


def readable_duration(seconds: float) -> str:
    """As in `250 ms`, `12.3 s` or `2 h 05 min`."""
    if seconds < 0:
        return f"-{readable_duration(-seconds)}"
    if seconds == 0:
        return "0 s"
    for unit, scale in (("ns", 1e9), ("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    if seconds < 3599.5:
        return "{} min {:02} s".format(*divmod(round(seconds), 60))
    return "{:,} h {:02} min".format(*divmod(round(seconds / 60), 60))
