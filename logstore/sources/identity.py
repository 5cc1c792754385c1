"""Which file is which source. The aim is what `zcat -f` of every version of every file would show, each line once.

A file continues a source only if it begins with the bytes stored for it. docs/ingesting.md has the rule for users.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from typing import NamedTuple, Protocol

from logstore.errors import InputError
from logstore.model import Checkpoint, File
from logstore.sources import signs
from logstore.sources.comparing import (
    Match,
    Stored,
    compare,
    has_first_and_last_block,
    is_prefix,
    read_head,
    was_start_of_magic,
)
from logstore.sources.cutting import HEAD_BYTES, fingerprint
from logstore.sources.files import is_remote, stat_file

_REMOTE_READS_AT_ONCE = 16


class Known(Stored, Protocol):
    def checkpoint(self, source_id: int) -> Checkpoint: ...

    def look_up(self, file: File) -> tuple[int | None, bool]: ...

    def signed(self, sign: bytes) -> list[int]: ...


class Continues(NamedTuple):
    source_id: int
    has_more: bool
    in_place: bool = False  # the very file that was read before, so that the cursor's frame still holds
    starts_over: bool = False
    copy_size: int = 0  # see `Checkpoint.copy_size`
    copy_head: tuple[int, int] = (0, 0)


class Copy(NamedTuple):
    """A rotation in progress."""

    original: str


class Unclear(NamedTuple):
    """The file cannot be read far enough to tell."""

    error: InputError


class Wait:
    """Standard input has so far only repeated what is stored."""


Verdict = Continues | Copy | Unclear | Wait  # a file without one is a new source


def identify(files: Sequence[File], known: Known, *, store_is_empty: bool, stdin_is_open: bool) -> dict[str, Verdict]:
    """The verdict on each path of `files` that is not simply new. No source is given to two files."""
    matcher = _Matcher(files, known, stdin_is_open)
    if not store_is_empty:
        matcher.match_sources()
    matcher.match_copies()
    return matcher.verdicts


class _Matcher:
    def __init__(self, files: Sequence[File], known: Known, stdin_is_open: bool) -> None:
        self._known, self._stdin_is_open = known, stdin_is_open
        self._files = {file.path: file for file in files}
        self._seekers: dict[bytes, deque[File]] = {}  # by the signs that some source has
        self._by_inode: dict[int, File] = {}
        self._homeless: dict[str, Checkpoint] = {}  # by the path that no longer holds them
        self.verdicts: dict[str, Verdict] = {}

    def match_sources(self) -> None:
        sizes: dict[int, int] = {}
        searching = []
        for file in self._files.values():
            source_id, _ = self._known.look_up(file)
            source = None if source_id is None else self._known.checkpoint(source_id)
            if source and source.cursor.size:
                if source.cursor.size >= HEAD_BYTES and self._is_in_place(file, source):
                    self.verdicts[file.path] = Continues(source.source_id, has_more=True, in_place=True)
                    continue
                sizes[source.source_id] = source.cursor.size
            searching.append(file)
        placed = {verdict.source_id for verdict in self.verdicts.values() if isinstance(verdict, Continues)}
        for source_id in set(self._gather_candidates(searching)) - placed - sizes.keys():
            sizes[source_id] = self._known.checkpoint(source_id).cursor.size
        # Longest first: a file that begins with a long source may begin with a short one as well.
        for source_id in sorted(sizes, key=lambda source_id: (-sizes[source_id], source_id)):
            self._place(self._known.checkpoint(source_id))

    def match_copies(self) -> None:
        for file in self._files.values():
            if file.path not in self.verdicts and file.size and not file.spool:
                for path in signs.originals(file.path):
                    if verdict := self._as_short_copy(file, path) or self._as_copy(file, path):
                        self.verdicts[file.path] = verdict
                        break

    def _gather_candidates(self, files: Sequence[File]) -> Iterator[int]:
        for file, head in zip(files, _heads(files), strict=True):
            self._by_inode[file.inode] = file
            for sign in signs.probes(file, head):
                if sign not in self._seekers and (source_ids := self._known.signed(sign)):
                    self._seekers[sign] = deque()
                    yield from source_ids
                if sign in self._seekers:
                    self._seekers[sign].append(file)

    def _place(self, source: Checkpoint) -> None:
        if source.path == signs.UNNAMED_STDIN:
            self._place_unnamed(source)
            return
        at_home = self._files.get(source.path) if source.current else None
        if source.current and at_home is None and self._is_still_there(source):
            return
        # A rename beats a new file at the old path that happens to begin alike.
        renamed = self._by_inode.get(source.file.inode) if source.file.inode else None
        for file in chain(filter(None, (renamed, at_home)), self._seekers_of(source)):
            is_free = not isinstance(self.verdicts.get(file.path), Continues)
            if is_free and (file is at_home or signs.is_plausible(file, source)):
                verdict = self._judge(file, source, file is at_home)
                if verdict:
                    self.verdicts[file.path] = verdict
                if isinstance(verdict, Continues):
                    return
        if source.current:
            self._homeless[source.path] = source

    def _place_unnamed(self, source: Checkpoint) -> None:
        """Unnamed input is new unless it repeats an earlier one, or finishes one that was interrupted."""
        file = self._files.get(source.path)
        if file and not isinstance(self.verdicts.get(file.path), Continues):
            verdict = self._judge(file, source, at_home=True)
            if isinstance(verdict, Continues) and verdict.has_more and source.state == "done":
                return
            if verdict:
                self.verdicts[file.path] = verdict

    def _seekers_of(self, source: Checkpoint) -> Iterator[File]:
        for sign in source.signs:
            files = self._seekers.get(sign, deque())
            while files and isinstance(self.verdicts.get(files[0].path), Continues):
                files.popleft()
            yield from files

    def _judge(self, file: File, source: Checkpoint, at_home: bool) -> Verdict | None:
        if at_home and self._is_in_place(file, source):
            return Continues(source.source_id, has_more=True, in_place=True)
        match, taker = compare(file, source, self._known)
        if file.spool and self._stdin_is_open and match in (Match.SHORTER, Match.UNREADABLE, Match.SAME):
            return Wait()
        if match in (Match.SAME, Match.LONGER):
            return Continues(source.source_id, has_more=match is Match.LONGER)
        if at_home and was_start_of_magic(file, source, self._known):
            return Continues(source.source_id, has_more=True, starts_over=True)
        if match is Match.SHORTER and 0 < source.copy_size == taker.num_taken:
            return _short_copy(file, source, taker.num_taken)
        if match is Match.UNREADABLE and taker.error and (at_home or taker.num_taken):
            return Unclear(taker.error)
        return None

    def _is_in_place(self, file: File, source: Checkpoint) -> bool:
        old = source.file
        if file.inode != old.inode or source.copy_size:
            return False
        if (file.size, file.mtime_ns) == (old.size, old.mtime_ns):
            return True
        return file.size > old.size and has_first_and_last_block(file, source, self._known)

    def _is_still_there(self, source: Checkpoint) -> bool:
        """Whether the source's own path, which has not changed or is outside this run, holds its bytes."""
        try:
            file = stat_file(source.path)
        except InputError:
            return True
        return file is not None and self._judge(file, source, at_home=True) is not None

    def _as_short_copy(self, file: File, original: str) -> Continues | None:
        """copytruncate: lines that were written between the copy and the truncation are in the store alone."""
        source = self._homeless.get(original)
        if source:
            match, taker = compare(file, source, self._known)
            if match is Match.SHORTER and taker.num_taken:
                del self._homeless[original]
                return _short_copy(file, source, taker.num_taken)
        return None

    def _as_copy(self, file: File, path: str) -> Copy | None:
        original = self._files.get(path)
        if original is None and self._known.look_up(file._replace(path=path))[0] is not None:
            with suppress(InputError):
                original = stat_file(path)
        return Copy(path) if original and is_prefix(file, original) else None


def _short_copy(file: File, source: Checkpoint, size: int) -> Continues:
    return Continues(source.source_id, False, copy_size=size, copy_head=fingerprint(read_head(file)))


def _heads(files: Sequence[File]) -> Iterator[bytes]:
    if not any(is_remote(file.path) for file in files):
        yield from map(read_head, files)
        return
    with ThreadPoolExecutor(_REMOTE_READS_AT_ONCE) as pool:
        for at in range(0, len(files), 8 * _REMOTE_READS_AT_ONCE):
            yield from pool.map(read_head, files[at : at + 8 * _REMOTE_READS_AT_ONCE])
