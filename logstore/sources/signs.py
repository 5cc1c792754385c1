"""The second signs without which a file does not continue a source that had another name.

Equal first bytes are not enough: a new container's `stderr` would swallow the banner of a deleted one. A sign is a
hash of such evidence together with the source's first 2^k bytes, so that a file finds its candidates by look-up.
"""

import os
import re
from collections.abc import Iterator

import xxhash

from logstore.model import Checkpoint, File
from logstore.sources.cutting import HEAD_BYTES, fingerprint

UNNAMED_STDIN = "<stdin>"

_PACKAGING = re.compile(r"(\.(gz|zstd?|bz2|xz|lz4|lzf|snappy|zip|inprogress))+$", re.IGNORECASE)
_GENERATION = re.compile(r"\.(\d{1,4})(?=$|\.[a-zA-Z]+$)")
_FIRST_WORD = re.compile(r".[^.\-_]*", re.DOTALL)
_SEPARATORS = ".-_"


def signs_of(file: File, head: tuple[int, int]) -> list[bytes]:
    """The signs of a source that begins with `head` (a size and a digest) and was last seen as `file`."""
    if not head[0] or (file.spool and file.path != UNNAMED_STDIN):
        return []
    if file.spool:
        return [_sign("stdin", head)]
    folder, name = os.path.split(file.path)
    signs = [_sign("stem", head, folder, _FIRST_WORD.findall(name)[0]), _sign("stamp", head, file.size, file.mtime_ns)]
    return [*signs, _sign("long", head)] if head[0] == HEAD_BYTES else signs


def probes(file: File, head: bytes) -> Iterator[bytes]:
    """The signs of every source that `file`, which begins with `head`, may continue."""
    for power in range(len(head).bit_length()):
        yield from signs_of(file, fingerprint(head[: 1 << power]))


def is_plausible(file: File, source: Checkpoint) -> bool:
    """Whether there is a second sign, given that `file` begins with the source's bytes."""
    old = source.file
    (old_folder, old_name), (folder, name) = os.path.split(old.path), os.path.split(file.path)
    if source.cursor.head[0] == HEAD_BYTES or (folder == old_folder and _share_stem(old_name, name)):
        return True
    same_stamp = (file.size, file.mtime_ns) == (old.size, old.mtime_ns)
    return same_stamp and (name == old_name or file.inode == old.inode != 0)


def originals(path: str) -> list[str]:
    """The paths of which this may be a copy in rotation: its name is theirs and a suffix. Longest first."""
    start = path.rfind("/") + 2
    return [path[:at] for at in range(len(path) - 2, start - 1, -1) if path[at] in ".-"]


def _share_stem(old: str, new: str) -> bool:
    """Whether rotation, compression or the end of a run could have made the one name of the other."""
    old, new = _PACKAGING.sub("", old), _PACKAGING.sub("", new)
    if _GENERATION.sub("", old) == _GENERATION.sub("", new):
        return [*map(int, _GENERATION.findall(old))] <= [*map(int, _GENERATION.findall(new))]
    stem, extension = os.path.splitext(old)
    return any(
        new.startswith(start) and new.endswith(end) and len(new) > len(old) and new[len(start)] in _SEPARATORS
        for start, end in ((old, ""), (stem, extension))
    )


def _sign(*evidence: object) -> bytes:
    return xxhash.xxh3_128_digest(ascii(evidence).encode())
