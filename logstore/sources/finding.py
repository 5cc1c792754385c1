"""From the paths that a user typed to the files that they mean."""

import errno
import heapq
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from logstore.errors import InputError
from logstore.model import File
from logstore.sources.files import normalize, open_file, zips
from logstore.sources.files.disk import cause
from logstore.sources.globs import MATCHED, Filter, Glob, Progress, has_wildcards

_STORE_MARKER = "LOGSTORE"


class Problem(NamedTuple):
    path: str
    reason: str


def find(
    paths: Sequence[str], *, store: Path, include: Sequence[str] = (), exclude: Sequence[str] = ()
) -> Iterator[File | Problem]:
    """Each file once: the named ones, then those in folders, then those that only a symbolic link leads to."""
    return _Search(store, include, exclude).run(paths)


def selects(pattern: str) -> Callable[[str], bool]:
    """A test of whether a stored path is the file, lies under the folder or matches the glob that a user typed."""
    path = normalize(pattern)
    if has_wildcards(path) and not os.path.lexists(path):
        return Glob(path).matches
    folder = path.rstrip("/") + "/"
    return lambda stored: stored == path or stored.startswith(folder)


class _Argument:
    """A typed path, as the place to start from and a glob for what lies under that."""

    def __init__(self, typed: str) -> None:
        self.path = self.base = normalize(typed)
        while not os.path.lexists(self.base):
            self.base = os.path.dirname(self.base)
        rest = self.path[len(self.base) :]
        if not has_wildcards(rest) and not os.path.isfile(self.base):
            self.base, rest = self.path, ""  # looking at it will tell what is wrong
        self.glob = Glob(rest, hidden=False)
        self.answered = False  # by a file, a folder or a problem


class _Place(NamedTuple):
    """A path that the search has reached."""

    path: str
    real: str  # without symbolic links
    argument: _Argument
    progress: Progress
    included: bool


class _Search:
    def __init__(self, store: Path, include: Sequence[str], exclude: Sequence[str]) -> None:
        self._store = os.path.realpath(store) + "/"
        self._include = Filter(include) if include else None
        self._exclude = Filter(exclude) if exclude else None
        self._files: set[str] = set()
        self._folders: set[tuple[str, Glob | None, Progress, bool]] = set()
        self._links: list[tuple[str, int, _Place]] = []  # a heap, so that the arguments' order does not pick a name
        self._num_links = 0

    def run(self, paths: Sequence[str]) -> Iterator[File | Problem]:
        if "" in paths:
            yield Problem("", "the path is empty")
        arguments = list({argument.path: argument for argument in map(_Argument, filter(None, paths))}.values())
        for argument in sorted(arguments, key=lambda argument: os.path.isdir(argument.base)):
            place = _Place(argument.base, os.path.realpath(argument.base), argument, argument.glob.start, False)
            included = self._admit(place.path, os.path.basename(place.path), self._include is None)
            if included is None:
                argument.answered = True
            elif place.real != place.path:
                self._defer(place._replace(included=included))
            else:
                yield from self._visit(place._replace(included=included))
        while self._links:
            yield from self._visit(heapq.heappop(self._links)[2])
        for argument in arguments:
            if not argument.answered:
                reason = "nothing matches this pattern" if has_wildcards(argument.path) else "no such file or folder"
                yield Problem(argument.path, reason)

    def _admit(self, path: str, name: str, included: bool) -> bool | None:
        """Whether an entry is included, given whether its folder is; None if it is left out with all that it holds."""
        if (name.endswith(".crc") and name[0] == ".") or (self._exclude and self._exclude.matches(path, name)):
            return None
        return included or (self._include is not None and self._include.matches(path, name))

    def _defer(self, place: _Place) -> None:
        self._num_links += 1
        heapq.heappush(self._links, (place.path, self._num_links, place))

    def _visit(self, place: _Place) -> Iterator[File | Problem]:
        """An argument, or a symbolic link."""
        argument = place.argument
        is_base = place.path == argument.base
        named = place.path == argument.path
        try:
            status = os.stat(place.path)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            if is_base or error.errno != errno.ELOOP:
                argument.answered = True
                yield Problem(place.path, cause(error))
            return
        argument.answered |= place.progress is MATCHED
        if (place.real + "/").startswith(self._store):
            return
        if stat.S_ISDIR(status.st_mode):
            yield from self._walk(place)
        elif stat.S_ISREG(status.st_mode):
            file = File(place.path, status.st_size, status.st_mtime_ns, status.st_ino, named)
            if _has_zip_suffix(file.path) or (is_base and _has_zip_magic(file)):
                yield from self._unpack(file, place)
            elif place.progress is MATCHED and place.included and self._is_new(place.real):
                yield file
        elif named:
            yield Problem(place.path, "a pipe or device cannot be read twice; pipe it into `logstore ingest -`")

    def _is_new(self, real: str) -> bool:
        if real in self._files:
            return False
        self._files.add(real)
        return True

    def _walk(self, top: _Place) -> Iterator[File | Problem]:
        stack = [self._list(top)]  # no recursion: a tree can be deeper than Python's stack
        while stack:
            for found in stack[-1]:
                if isinstance(found, _Place):
                    stack.append(self._list(found))
                    break
                yield found
            else:
                stack.pop()

    def _list(self, folder: _Place) -> Iterator[File | Problem | _Place]:
        """The files of one folder, and its folders as places to go on from."""
        argument, glob = folder.argument, folder.argument.glob
        prefix, real_prefix = folder.path.rstrip("/") + "/", folder.real.rstrip("/") + "/"
        visit = (folder.real, None if folder.progress is MATCHED else glob, folder.progress, folder.included)
        if visit in self._folders or real_prefix == self._store:
            return
        self._folders.add(visit)
        try:
            with os.scandir(folder.path) as listing:
                entries = sorted(listing, key=attrgetter("name"))
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            argument.answered = True
            yield Problem(folder.path, f"cannot list the folder: {cause(error)}")
            return
        if any(entry.name == _STORE_MARKER and entry.is_file() for entry in entries):
            return
        for entry in entries:
            name, path = entry.name, entry.path
            progress = MATCHED if folder.progress is MATCHED else glob.step(folder.progress, name)
            if not progress:
                continue
            if progress is MATCHED:
                argument.answered = True
            included = self._admit(path, name, folder.included)
            if included is None:
                continue
            real = path if prefix == real_prefix else real_prefix + name
            try:
                if entry.is_file(follow_symlinks=False):
                    is_zip = _has_zip_suffix(name)
                    if is_zip or (included and progress is MATCHED and self._is_new(real)):
                        status = os.stat(path)
                        file = File(path, status.st_size, status.st_mtime_ns, status.st_ino)
                        if is_zip:
                            yield from self._unpack(file, _Place(path, real, argument, progress, included))
                        else:
                            yield file
                elif entry.is_symlink():
                    self._defer(_Place(path, os.path.realpath(path), argument, progress, included))
                elif entry.is_dir():
                    yield _Place(path, real, argument, progress, included)
            except FileNotFoundError:
                continue
            except OSError as error:
                yield Problem(path, cause(error))

    def _unpack(self, archive: File, place: _Place) -> Iterator[File | Problem]:
        if place.progress is not MATCHED and place.path != place.argument.base:
            return  # a glob looks inside a zip only if it starts there
        try:
            members = zips.list_members(archive._replace(named=False))
        except InputError as error:
            place.argument.answered = True
            if place.included and self._is_new(place.real):
                yield Problem(archive.path, str(error))
            return
        yield from self._sift(members, place)

    def _sift(self, files: Sequence[File], top: _Place) -> Iterator[File]:
        """Those that the glob and the filters let through, of a flat listing of all that lies under `top`."""
        for file in files:
            relative = file.path[len(top.path) + 1 :]
            if top.argument.glob.follow(top.progress, relative) is not MATCHED:
                continue
            top.argument.answered = True
            path = top.path
            included: bool | None = top.included
            for name in relative.split("/"):
                path = f"{path}/{name}"
                if included is not None:
                    included = self._admit(path, name, included)
            if included and self._is_new(f"{top.real}/{relative}"):
                yield file._replace(named=file.path == top.argument.path)


def _has_zip_suffix(name: str) -> bool:
    return name[-4:].lower() == ".zip"


def _has_zip_magic(file: File) -> bool:
    try:
        with open_file(file) as reader:
            return reader.read(4) in zips.MAGICS
    except (InputError, FileNotFoundError):
        return False  # reading it as a log will report this
