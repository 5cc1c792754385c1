"""A real S3 server, and a proxy that can break its answers. Both listen on loopback only."""

import json
import os
import re
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from pyarrow import fs

ACCESS_KEY, SECRET_KEY = "test-access-key", "test/secret+key"
HOST = "127.0.0.1"


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def environment(port):
    """Settings under which an S3 client talks to this port and to nothing else."""
    return {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ENDPOINT_URL_S3": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_SESSION_TOKEN": "",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": HOST,
    }


class S3:
    """A client of the server, on its one bucket `logs`."""

    def __init__(self, port):
        self.port = port
        self.fs = fs.S3FileSystem(
            access_key=ACCESS_KEY,
            secret_key=SECRET_KEY,
            region="us-east-1",
            endpoint_override=f"http://{HOST}:{port}",
            allow_bucket_creation=True,
            allow_delayed_open=True,
            request_timeout=120,  # a new server is slow, and a write that is given up on and retried lands twice
        )

    def put(self, key, data):
        with self.fs.open_output_stream(f"logs/{key}", compression=None) as stream:
            stream.write(data)

    def keys(self, folder):
        infos = self.fs.get_file_info(fs.FileSelector(f"logs/{folder}", allow_not_found=True, recursive=True))
        return [info.path for info in infos if info.is_file]


@contextmanager
def seaweedfs():
    weed = shutil.which("weed")
    if not weed:
        pytest.skip("SeaweedFS's `weed` is not on PATH")
    names = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = free_ports(len(names))
    # Not under pytest's folders, whose names are too long for a Unix socket.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        for name, value in environment(ports[0]).items():
            patch.setenv(name, value)
        credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "tests", "credentials": credentials, "actions": ["Admin", "Read", "List", "Write"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [
            *(weed, f"-logdir={folder}", "server", f"-dir={folder}", f"-ip={HOST}", f"-ip.bind={HOST}"),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=32"),
            *("-volume.minFreeSpace=0", f"-filer.localSocket={folder}/filer.sock", f"-s3.localSocket={folder}/s3.sock"),
            *("-s3", f"-s3.ip.bind={HOST}", f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0"),
            *(f"{name}={port}" for name, port in zip(names, ports, strict=True)),
        ]
        log = Path(folder, "output")
        with log.open("wb") as output, subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as server:
            try:
                yield _when_ready(S3(ports[0]), server, log)
            finally:
                server.kill()


def _when_ready(s3, server, log):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            s3.fs.create_dir("logs")
            s3.put("ready", b"ready\n")
            return s3
        time.sleep(0.2)
    pytest.fail(f"SeaweedFS did not start:\n{log.read_text()[-2000:]}")


class Proxy(socketserver.ThreadingTCPServer):
    """Notes the ranges asked for, and drops the next `num_to_drop` connections that carry a large answer."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, upstream_port):
        super().__init__((HOST, 0), None)
        self.port, self._upstream_port = self.server_address[1], upstream_port
        self.ranges = []
        self.num_to_drop = self.num_dropped = 0

    def finish_request(self, client, address):
        with socket.create_connection((HOST, self._upstream_port)) as upstream, suppress(OSError):
            answered = [0]
            threading.Thread(target=self._pass_requests, args=(client, upstream, answered), daemon=True).start()
            while data := upstream.recv(1 << 16):
                answered[0] += len(data)
                if answered[0] > 100_000 and self.num_dropped < self.num_to_drop:
                    self.num_dropped += 1
                    client.shutdown(socket.SHUT_RDWR)
                    return
                client.sendall(data)

    def _pass_requests(self, client, upstream, answered):
        with suppress(OSError):
            while data := client.recv(1 << 16):
                answered[0] = 0
                self.ranges += [(int(a), int(b) + 1) for a, b in re.findall(rb"(?i)\nrange: bytes=(\d+)-(\d+)", data)]
                upstream.sendall(data)
            upstream.shutdown(socket.SHUT_RDWR)
