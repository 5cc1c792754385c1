"""Masking secrets in properties and in free text. Every pattern takes time in proportion to the text."""

import re
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

MASK = "*********(redacted)"  # as Spark writes it

_KEY_KINDS = "access|account|api|app|auth|client|encryption|license|master|private|secret|session|shared|signing|ssh|subscription"
_SECRET_WORD = (
    rf"passw(?:or)?d|passphrase|passcode|pwd|secret|token|credential|authorization|cookie|(?:{_KEY_KINDS})[._ -]?key"
)
# These are also parts of harmless words, so they count only at a name's end.
_LAST_WORD = "pass|pw|sig|signature|sas|auth|creds|jwt"

_SECRET_NAME = re.compile(rf"{_SECRET_WORD}|(?:^|[^a-z])(?:{_LAST_WORD})$|(?:db|key|store|user)pass$|[._]key$|\.sas\.")
# A name that ends like this is a setting about a secret, not the secret.
_SETTING_NAME = re.compile(
    r"(?:enabled?|provider|providers|class|impl|type|file|filename|path|dir|interval|timeout|lifetime|validity|ratio"
    r"|secs|seconds|ms|millis|size|length|count|endpoint|policy|algorithm|tokens|tokenizer|tokenized|regex)$"
)
_HARMLESS_VALUE = re.compile(
    r"true|false|null|none|(?:string|binary|boolean|(?:big|small|tiny)?int|double|float|date|timestamp)>*"
    r"|(?:array|map|struct)<.*|[\w.]+#\d+L?|\*+\(redacted\)?",
    re.IGNORECASE | re.DOTALL,
)

_QUOTED = r"""\\"(?:[^\\"]|\\[^"])*+(?:\\")?|"(?:[^\\"]|\\.)*+"?|'(?:[^\\']|\\.|'')*+'?|\{[^{}]*+\}"""
_NAME_PART = re.compile(rf"{_SECRET_WORD}|{_LAST_WORD}|key", re.IGNORECASE)
_NAME_START = re.compile(r"[\w.-]*")
_NAME_REST = re.compile(r"[\w.-]*+")
_SEPARATOR = re.compile(r"""(?:#\d++L?)?(?:\\?["'`])?(?P<sign>[ \t]*+(?:->|=>|==?|:|%3[Dd]|,)|[ \t])[ \t]*+""")
_VALUE = re.compile(
    rf"""(?:(?:Bearer|Basic|Token) )?(?:(?P<quoted>{_QUOTED})|(?:[^\s&;,"'\\]|\\(?!["nrt])|,(?![\s"']|\w+=))++)""",
    re.DOTALL,
)
_CLOSERS = ")]}"

# Secrets that their shape gives away: what precedes the secret and stays, then the secret, then what must follow.
_SHAPES = (
    (r"://[^\s/:@]*:", r"""[^\s/"']+""", "@"),
    (r"s3[an]?://\w+:", r"[\w/+%=]{40}", "@"),
    (r"jdbc:oracle:\w+:\w+/", r"[^\s@/]+", "@"),
    (r"\b[Bb]earer ", r"[\w.~+/=-]{8,}", ""),
    (r"(?i:identified by) '?", r"[^\s']+", ""),
    (r"hooks\.slack\.com/services/", r"[\w/]+", ""),
    (r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----", r"[\w\s+/=\\:,]+", ""),
    (r"\b", r"A[KS]IA[A-Z0-9]{16}|AIza[\w-]{35}|dapi[0-9a-f]{32}|gh[pousr]_\w{30,}|github_pat_\w{30,}", ""),
    (r"\b", r"xox[abprs]-[\w-]{10,}|sk-[\w-]{32,}|eyJ[\w-]{8}[\w.-]{20,}", ""),
)
_SHAPED = [re.compile(f"({before})(?:{secret})(?={after})") for before, secret, after in _SHAPES]
# What any text that `mask` changes must hold. Arrow looks for it many times faster than Python would.
_SUSPECT = "|".join(
    [
        rf"(?i:{_SECRET_WORD}|(?:{_LAST_WORD})(?:\W|$)|[?&._]key\W*(?:[=:>]|%3d)|\.key\W)",
        *(f"{before}(?:{secret}){after}" for before, secret, after in _SHAPES),
    ]
)


@lru_cache(maxsize=8192)
def is_secret_name(name: str) -> bool:
    """Whether a property or option of this name holds a secret."""
    name = name.lower()
    return bool(_SECRET_NAME.search(name)) and not _SETTING_NAME.search(name)


def mask(text: str) -> str:
    for shape in _SHAPED:
        text = shape.sub(rf"\1{MASK}", text)
    pieces, kept, at = [], 0, 0
    while word := _NAME_PART.search(text, at):
        at, secret = _named_secret(text, word)
        if secret:
            pieces += [text[kept : secret[0]], MASK]
            kept = at = secret[1]
    return "".join([*pieces, text[kept:]])


def mask_property(name: str, value: str | None) -> str | None:
    if not value or value in ("true", "false"):
        return value
    return MASK if is_secret_name(name) else mask(value)


def mask_column(texts: pa.Array) -> pa.Array:
    """`mask` for a column of strings. Python sees only the distinct ones that may hold a secret."""
    if texts.null_count == len(texts):
        return texts
    encoded = texts.dictionary_encode()
    distinct = encoded.dictionary
    suspect = pc.match_substring_regex(distinct, _SUSPECT)
    if not suspect.true_count:
        return texts
    masked = pa.array([mask(text) for text in distinct.filter(suspect).to_pylist()], pa.string())
    return pc.replace_with_mask(distinct, suspect, masked).take(encoded.indices)


def mask_values(names: pa.Array, values: pa.Array) -> pa.Array:
    """`values` without those that their name shows to be secret."""
    encoded = names.dictionary_encode()
    secret = pa.array(map(is_secret_name, encoded.dictionary.to_pylist()), pa.bool_()).take(encoded.indices)
    telling = values.filter(secret)
    plain = pc.or_(pc.is_null(telling), pc.is_in(telling, pa.array(["", "true", "false"])))
    return pc.replace_with_mask(values, secret, pc.if_else(plain, telling, MASK))


def _named_secret(text: str, word: re.Match[str]) -> tuple[int, tuple[int, int] | None]:
    """Where the name around `word` ends, and the span of the secret that is given for that name, if any."""
    end = _end(_NAME_REST, text, word.end())
    separator = _SEPARATOR.match(text, end)
    if not separator:
        return end, None
    backwards = text[max(0, word.start() - 100) : word.start()][::-1]
    length = _end(_NAME_START, backwards, 0)
    name, before = text[word.start() - length : end], backwards[length:]
    if not _names_a_secret(name, before[:1], separator[0]):
        return end, None
    sign = separator["sign"]
    if sign.isspace() or sign.endswith(","):
        # `--password x`, `PASSWORD 'x'`, `("password", "x")` and `EqualTo(password,x)`, but no prose or column list.
        quoted = text.startswith(("'", '"', '\\"'), separator.end())
        if not (quoted or (name.startswith("-") if sign.isspace() else before.startswith("("))):
            return end, None
    value = _VALUE.match(text, separator.end())
    if not value:
        return end, None
    start, stop = _inside(value)
    return (stop, None) if start >= stop or _HARMLESS_VALUE.fullmatch(text, start, stop) else (end, (start, stop))


def _names_a_secret(name: str, before: str, separator: str) -> bool:
    if name.lower() == "key":
        return before in ("?", "&") and separator == "="
    if name.lower().endswith(("_key", ".key")) and not re.search(_SECRET_WORD, name.lower()):
        return name.count(".") > 1 or (name.isupper() and separator == "=")  # `t.order_key = 5` is a column
    return is_secret_name(name[-200:])


def _inside(value: re.Match[str]) -> tuple[int, int]:
    """The span of a value without its quotes, or without the brackets that close around it."""
    if quoted := value["quoted"]:
        quote = '\\"' if quoted[0] == "\\" else quoted[0]
        closed = len(quoted) > len(quote) and quoted.endswith("}" if quote == "{" else quote)
        return value.start("quoted") + len(quote), value.end() - len(quote) * closed
    return value.start(), value.start() + len(value[0].rstrip(_CLOSERS))


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at
