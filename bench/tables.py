"""Results as Markdown tables."""

from collections.abc import Sequence

from bench.setting import MB


class Table:
    """Prints its head with the first row, and each row as it comes."""

    def __init__(self, *columns: str) -> None:
        self._head: Sequence[Sequence[str]] = [columns, ["---", *["---:"] * (len(columns) - 1)]]

    def row(self, *cells: object) -> None:
        if self._head:
            print()
        for line in (*self._head, cells):
            print("|", " | ".join(map(_cell, line)), "|", flush=True)
        self._head = []


def note(text: str) -> None:
    print(f"\n{text}", flush=True)


def megabytes(size: float) -> str:
    return f"{size / MB:,.{0 if size >= 100 * MB else 1}f}"


def times(ratio: float) -> str:
    return f"{ratio:.2f}x"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}"
    return f"{value:,}" if isinstance(value, int) else "" if value is None else str(value)
