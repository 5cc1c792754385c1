"""Requests to an object store or HDFS: retried, and with errors that name the cause but no credential."""

import os
import re
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from logstore.errors import InputError
from logstore.model import File
from logstore.sources.files import urls
from logstore.sources.files.disk import gone

if TYPE_CHECKING:
    from pyarrow.fs import FileInfo, FileSystem

T = TypeVar("T")

_PAUSES_S = (0.2, 1.0, 3.0)  # on top of the client's own quick retries
_DENIED = re.compile(
    r"ACCESS_DENIED|INVALID_ACCESS_KEY_ID|SIGNATURE_DOES_NOT_MATCH|ExpiredToken|InvalidToken|PERMISSION_DENIED"
    r"|UNAUTHENTICATED|Authentication|Authorization|Permission denied|(?:status|Error:|\]) 40[13]\b"
)
_NO_BUCKET = re.compile(r"NO_SUCH_BUCKET|ContainerNotFound")
_NO_HADOOP = re.compile(r"libhdfs|libjvm")
_SECRET_VARIABLE = re.compile(r"(AWS|AZURE)_.*(KEY|KEY_ID|SECRET|TOKEN|PASSWORD)")
_SIGNED_QUERY = re.compile(r"\?[\w.-]+=\S*")


class Listing(NamedTuple):
    files: list[File]
    folders: list[str]


def request(url: str, send: "Callable[[FileSystem, str], T]") -> T:
    """What `send` gives for the URL's file system and path. Raises `FileNotFoundError` or `InputError`."""
    pauses = iter(_PAUSES_S)
    while True:
        try:
            return send(*urls.locate(url))
        except FileNotFoundError:
            raise gone(url) from None
        except (ValueError, ImportError, NotImplementedError) as error:
            raise InputError(f"cannot use this URL: {_scrub(error)}") from None
        except OSError as error:
            if reason := _lasting_cause(url, error):
                raise InputError(reason) from None
            if (pause := next(pauses, None)) is None:
                raise InputError(f"the request failed {len(_PAUSES_S) + 1} times: {_scrub(error)}") from None
            time.sleep(pause)


def look(url: str) -> Listing:
    """The file or the folder at `url`, if there is one."""
    return _listing(url, lambda fs, path: [fs.get_file_info(path)])


def stat_object(url: str) -> File | None:
    return next(iter(look(url).files), None)


def list_folder(url: str, *, recursive: bool) -> Listing:
    """In sorted order. The client asks for page after page."""
    from pyarrow.fs import FileSelector

    return _listing(url, lambda fs, path: fs.get_file_info(FileSelector(path, recursive=recursive)))


def _listing(url: str, ask: "Callable[[FileSystem, str], list[FileInfo]]") -> Listing:
    from pyarrow.fs import FileType

    try:
        base, infos = request(url, lambda fs, path: (path, ask(fs, path)))
    except FileNotFoundError:
        return Listing([], [])
    # S3 gives whole seconds when it is asked about one object, and some servers give more in a listing.
    tick_ns = 10**9 if url.startswith("s3:") else 1
    listing = Listing([], [])
    for info in sorted(infos, key=lambda info: info.path):
        path = url + info.path[len(base.rstrip("/")) :].rstrip("/")
        if info.type == FileType.File:
            listing.files.append(File(path, info.size or 0, (info.mtime_ns or 0) // tick_ns * tick_ns, 0))
        elif info.type == FileType.Directory:
            listing.folders.append(path)
    return listing


def explain(url: str, error: OSError) -> str:
    return _lasting_cause(url, error) or _scrub(error)


def _lasting_cause(url: str, error: OSError) -> str | None:
    """What is wrong, if it is nothing that another try could mend."""
    said = re.sub(r"'[^']*'", "", str(error))  # without the quoted names, which may say anything
    if _NO_BUCKET.search(said):
        return "no such bucket"
    if isinstance(error, PermissionError) or _DENIED.search(said):
        hint = urls.CREDENTIALS_HINTS[urls.split(url)[0]]
        return f"access denied; check the permissions and the credentials ({hint})"
    if _NO_HADOOP.search(said):
        return "HDFS needs Java and libhdfs: set JAVA_HOME, HADOOP_HOME and CLASSPATH=$(hadoop classpath --glob)"
    return None


def _scrub(error: Exception) -> str:
    text = _SIGNED_QUERY.sub("", " ".join(str(error).split()))
    for name, value in os.environ.items():
        if value and _SECRET_VARIABLE.fullmatch(name):
            text = text.replace(value, "***")
    return re.sub(r"//[^/\s]*:[^/\s]*@", "//", text)
