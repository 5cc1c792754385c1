"""The commands as a person sees them, on a pseudo-terminal."""

import os
import pty
import re
import select
import stat
import subprocess
import termios
import time
from contextlib import contextmanager, suppress

import pytest

from logstore.cli.common import readable_duration, readable_size
from tests.support import COMMAND

WIDTH = 60
NASTY = "\x1b]0;title\x07[bold]x[/bold] :smile: \x9b\u202e"
SPELLED = r"\x1b]0;title\x07[bold]x[/bold] :smile: \x9b\u202e"


class Screen:
    def __init__(self, descriptor):
        self.descriptor, self.unread = descriptor, b""

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def read_until(self, text=None):
        """What has appeared up to `text`, or up to the command's end, without colours."""
        deadline = time.monotonic() + 60
        with suppress(OSError):  # the command has ended
            while text is None or text.encode() not in self.unread:
                assert select.select([self.descriptor], [], [], max(deadline - time.monotonic(), 0))[0], self.unread
                self.unread += (data := os.read(self.descriptor, 1 << 16))
                if not data:
                    break
        seen, found, self.unread = self.unread.partition(text.encode()) if text else (self.unread, b"", b"")
        assert found or text is None, seen
        return re.sub(r"\x1b\[[0-9;]*m", "", seen.decode()).replace("\r\n", "\n")


@pytest.fixture
def terminal(store, tmp_path):
    (tmp_path / "app.log").write_text(f"{NASTY}\n", encoding="utf-8")
    store.ingest([tmp_path / "app.log"], format="plain")
    environment = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
    environment["TMPDIR"] = str(tmp_path)
    environment |= {"TERM": "xterm", "XDG_STATE_HOME": str(tmp_path), "PROMPT_TOOLKIT_NO_CPR": "1", "PYTHONUTF8": "1"}

    @contextmanager
    def run(*arguments):
        ours, its = pty.openpty()
        termios.tcsetwinsize(its, (40, WIDTH))
        command = [*COMMAND, *arguments, "--store", store.path]
        with subprocess.Popen(command, env=environment, preexec_fn=lambda: os.login_tty(its)) as process:
            os.close(its)
            try:
                yield Screen(ours)
            finally:
                process.kill()
                os.close(ours)

    return run


def shown(terminal, *arguments):
    with terminal(*arguments) as screen:
        return screen.read_until()


@pytest.mark.parametrize(
    "arguments",
    [
        ["query", "select text from lines"],
        ["query", "select text from lines", "--format", "csv"],
        ["cat"],
        ["grep", "x"],
    ],
)
def test_a_log_cannot_drive_the_terminal(terminal, arguments):
    assert SPELLED in shown(terminal, *arguments)


def test_a_table_fits_the_window_and_says_what_is_cut(terminal):
    columns = "1536 as in_bytes, 125000 as run_ms, repeat('字', 90) as long, " + ", ".join(["1234567890"] * 5)
    text = shown(terminal, "query", f"select {columns} from range(9)", "--max-rows", "3")
    assert max(len(line) + line.count("字") for line in text.splitlines()) <= WIDTH
    assert len(re.findall(r"1\.5 KiB +2 min 05 s +字+ ?… +1234567890 *\n", text)) == 3
    assert re.search("first 3 rows.*values are cut.*No room for 4 columns", " ".join(text.split()))


def test_one_wide_row_is_shown_downwards(terminal):
    assert re.search(r"\nstate +done", shown(terminal, "query", "from checkpoints"))


def test_the_shell_completes_cancels_and_remembers(terminal, tmp_path):
    with terminal("query") as screen:
        screen.read_until("logstore>")
        screen.type("select 'a;\r' as x, 6000 + 1 from checkp\t")
        screen.read_until("oints")
        screen.type("\rwhere num_rej\t")
        screen.read_until("ects")
        screen.type(" = 0;\r")
        assert "6001" in screen.read_until("1 row")
        screen.type("from nowhere;\r")
        screen.read_until("There is no table nowhere")
        screen.read_until("logstore>")
        screen.type("select count(*) from range(1_000_000_000_000);\r")
        screen.read_until("000);")
        time.sleep(0.5)
        screen.type("\x03")
        screen.read_until("Cancelled")
        screen.type("select 7000 + 1;\r")
        screen.read_until("7001")
        screen.type(".quit\r")
        screen.read_until()
    history = tmp_path / "logstore" / "history"
    assert "from nowhere;" in history.read_text()
    assert stat.S_IMODE(history.stat().st_mode) == 0o600


def test_sizes_and_durations_round_into_the_next_unit():
    assert [readable_size(size) for size in (0, 1023, 1024, (1 << 20) - 1)] == ["0 B", "1023 B", "1.0 KiB", "1.0 MiB"]
    seconds = (0, 2e-8, 0.25, 0.9999, 59.99, -3599.9)
    assert list(map(readable_duration, seconds)) == ["0 s", "20 ns", "250 ms", "1.0 s", "1 min 00 s", "-1 h 00 min"]
