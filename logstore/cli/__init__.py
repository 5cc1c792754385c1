"""The `logstore` command: options in, text out. What it does is `Store`'s business."""

import os
import signal
import sys

from logstore.errors import LogstoreError
from logstore.no_pandas import block_pandas

INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    block_pandas()
    sys.exit(_run())


def _run() -> int | str | None:
    try:
        try:
            from logstore.cli.app import app

            app(prog_name="logstore")
        finally:
            sys.stdout.flush()
    except SystemExit as end:
        return end.code
    except KeyboardInterrupt:
        return INTERRUPTED
    except LogstoreError as error:
        _complain(str(error))
        return error.exit_status
    except Exception as error:
        if os.environ.get("LOGSTORE_TRACEBACK"):
            raise
        if isinstance(error, OSError):
            _abandon_stdout()
            if isinstance(error, BrokenPipeError):
                return 0
            _complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
        else:
            _complain(
                f"Unexpected {type(error).__name__}: {error}\nLOGSTORE_TRACEBACK=1 shows where, for a bug report."
            )
        return 1
    return 0


def _complain(message: str) -> None:
    from logstore.cli.common import safe

    print(f"Error: {safe(message, keep_lines=True)}", file=sys.stderr)


def _abandon_stdout() -> None:
    """Python flushes it once more at exit, which would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
