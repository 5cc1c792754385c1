"""Values as people read them, and users' text made harmless for a terminal."""

import re

# Controls, the marks that reorder or break a line, and bytes that are not UTF-8.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNSAFE_IN_LINES = re.compile(f"(?![\n\t]){_UNSAFE.pattern}")


def safe(text: str, *, keep_lines: bool = False) -> str:
    """`text` with all that a terminal would act on spelled out, as in `\\x1b`. `keep_lines` spares LF and tab."""
    return (_UNSAFE_IN_LINES if keep_lines else _UNSAFE).sub(_spell, text)


def _spell(match: re.Match[str]) -> str:
    char = match[0]
    return f"\\x{ord(char) & 0xFF:02x}" if "\udc80" <= char <= "\udcff" else char.encode("unicode_escape").decode()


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
