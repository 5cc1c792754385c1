"""Opens and describes an input by its path: a local file, a zip's member or a remote object."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from logstore.model import File
from logstore.sources.files import disk, zips
from logstore.sources.files.paths import is_remote, normalize

__all__ = ["is_remote", "normalize", "open_file", "stat_file"]


@contextmanager
def open_file(file: File) -> Iterator[BinaryIO]:
    """A seekable reader. A file that is gone raises `FileNotFoundError`; any other failure is an `InputError`."""
    try:
        reader = disk.open_path(file.spool or file.path)
    except NotADirectoryError:
        reader = zips.open_member(file.path)
    with reader:
        yield reader


def stat_file(path: str) -> File | None:
    """The file as it is now, or None if there is none. Raises `InputError` if that cannot be told."""
    try:
        return disk.stat_path(path)
    except NotADirectoryError:
        return zips.stat_member(path)
