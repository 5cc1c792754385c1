"""Where the value of a YAML key lies, in YAML that is a piece of some other text, such as a JSON string."""

import re
from functools import lru_cache

_LINE_START = re.compile(r"(\A|\n|\\n|(?<!\\)\")([ ]*+(?:- )?)\Z")
_MAX_INDENT = 100
_COLON = re.compile(r":[ ]*+(?:([|>][-+\d]{0,2})[ ]*+)?(?:(\r?\n)|((?:\\r)?\\n))")
_NESTED_KEY = re.compile(r"(?:- )?[\w.-]{1,100}+:(?:\s|\\[rn]|$)")
# A line's end, and one of its characters.
_PLAIN = r"\r?\n", r"[^\r\n]"
_ESCAPED = r"(?:\\r)?\\n", r'(?:[^\r\n\\"]|\\[^rn])'


def value_span(text: str, key: int, colon: int) -> tuple[int, int] | None:
    """The span of the unquoted value of the key from `key` to `colon`, on its line or the indented ones below.

    None if the key does not start a line, or its value is a mapping.
    """
    line = _LINE_START.search(text, max(0, key - _MAX_INDENT), key)
    if not line:
        return None
    if opening := _COLON.match(text, colon):
        spelling, line_end = (_PLAIN, opening.start(2)) if opening[2] else (_ESCAPED, opening.start(3))
        found = _below(len(line[2]), spelling).match(text, line_end)
        is_mapping = found and not opening[1] and _NESTED_KEY.match(text, found.start(1))
        return found.span(1) if found and not is_mapping else None
    spelling = _PLAIN if line[1] in ("", "\n") else _ESCAPED
    found = _beside(spelling, is_first_line=line[1] in ("", '"')).match(text, colon)
    return found.span(1) if found else None


@lru_cache
def _below(indent: int, spelling: tuple[str, str]) -> re.Pattern[str]:
    """A list's items need not be indented more than their key."""
    end, character = spelling
    margin = rf"(?:{end}(?:[ ]*+(?={end}))?)++[ ]{{{indent}}}(?:[ ]++|(?=- ))"
    return re.compile(rf"{margin}({character}++(?:{margin}{character}++)*+)")


@lru_cache
def _beside(spelling: tuple[str, str], *, is_first_line: bool) -> re.Pattern[str]:
    """One line alone is as likely prose, so it takes another key below to make it YAML."""
    end, character = spelling
    next_key = rf"(?={end}[ ]*+[\w.-]++:\s)" if is_first_line else ""
    return re.compile(rf""":[ ]++(?!\\*+["'])((?:(?![ ]\#){character})++){next_key}""")
