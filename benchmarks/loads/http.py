"""A server of our own on loopback, and the time of its routes."""

import json
import os
import socket
import statistics
import subprocess
import time
import timeit
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx
import psutil
import soundfile
from common import VOXPRINT
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from loads.process import FailedError, Usage
from voxprint import Store

REPEATS = 5
PAUSE_SECONDS = 0.1  # the service spaces out /healthz and /metrics, and that wait is not their cost


def verification(key: str, name: str, audio: bytes) -> bytes:
    """A whole request, for a bare socket: a client library would take more CPU than the server does."""
    body = b'--b\r\nContent-Disposition: form-data; name="audio"\r\n\r\n' + audio + b"\r\n--b--\r\n"
    head = (
        f"POST /v1/speakers/{name}/verify HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    return head.encode() + body


@contextmanager
def serving(
    store: object, *options: object, log: int | None = None, files: int | None = None
) -> Iterator[tuple[int, psutil.Process]]:
    """`files` is a hard limit on those that the server may open."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*VOXPRINT, "serve", *map(str, ["--port", port, *options])]
    server = psutil.Popen(
        command, env=os.environ | {"VOXPRINT_STORE": str(store)}, stdout=subprocess.DEVNULL, stderr=log
    )
    try:
        if files:
            server.rlimit(psutil.RLIMIT_NOFILE, (files, files))
        for _ in range(600):
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz", timeout=60):
                break
            time.sleep(0.1)
        yield port, server
    finally:
        server.terminate()
        server.wait()


@contextmanager
def _service(store: Path) -> Iterator[tuple[str, dict[str, str], psutil.Process]]:
    with Store(store) as opened:
        key = opened.keys.create(os.urandom(4).hex())
    with serving(store, log=subprocess.DEVNULL) as (port, server):
        yield f"127.0.0.1:{port}", {"Authorization": f"Bearer {key}"}, server


def _median(request: Callable[[int], object], server: psutil.Process) -> Usage:
    """Of a few requests, after one to warm up. Each gets its number, to name another speaker by."""
    seconds = []
    for number in range(1 + REPEATS):
        time.sleep(PAUSE_SECONDS)
        seconds.append(timeit.timeit(partial(request, number), number=1))
    return Usage(statistics.median(seconds[1:]), server.memory_info().rss / 1e6, "")


def route(store: Path, method: str, path: str, audio: Path | None = None) -> Usage:
    """`{}` in the path is the request's number."""
    sound = audio and audio.read_bytes()
    with (
        _service(store) as (address, headers, server),
        httpx.Client(base_url=f"http://{address}", headers=headers, timeout=120, trust_env=False) as client,
    ):

        def request(number: int) -> None:
            if (response := client.request(method, path.format(number), content=sound)).is_error:
                raise FailedError(response.json()["error"]["code"])

        return _median(request, server)


def stream(store: Path, name: str, audio: Path) -> Usage:
    """A call of 20 ms packets, sent as fast as they are taken, from the handshake to the decision."""
    samples = soundfile.read(audio, dtype="int16")[0]
    with _service(store) as (address, headers, server):

        def request(number: int) -> None:
            url = f"ws://{address}/v1/speakers/{name.format(number)}/stream?format=slin16"
            with connect(url, additional_headers=headers, proxy=None, max_queue=None) as call:
                with suppress(ConnectionClosed):
                    for start in range(0, len(samples), 320):
                        call.send(samples[start : start + 320].tobytes())
                    call.send('{"type": "finish"}')
                while (last := json.loads(call.recv()))["type"] == "progress":
                    pass
            if last["type"] == "error":
                raise FailedError(last["error"]["code"])

        return _median(request, server)
