"""Users' text, made harmless for a terminal."""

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
