"""Logins answered during each overload, against a server that this starts on loopback.

    python benchmarks/overload.py [--seconds 5]

Each overload runs for that long, on a worker that may open 1,024 files. Meanwhile logins arrive on new
connections, five a second, in turn with the key that the overload uses and with another. A login is
answered if it is accepted within 5 s. Exits with 1 if one with the other key was not.
"""

import argparse
import asyncio
import io
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import soundfile
from common import Table, duration, machine
from loads.http import serving, verification

from voxprint import Store

EXAMPLES = Path(__file__).parent.parent / "examples"
FILES = 1024


def dense_flac() -> bytes:
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", 384_000, 8, "PCM_16", format="FLAC") as flac:
        for _ in range(60):
            flac.write(np.zeros((384_000, 8), np.int16))
    return file.getvalue()


class Clients:
    def __init__(self, port: int) -> None:
        self.port = port
        self.speakers = itertools.count(1)  # each login is for another name, so none is a replay
        self.speech = (EXAMPLES / "john-test.ogg").read_bytes()

    async def send(self, data: bytes, times: int = 1) -> bytes:
        """Returns the start of the answer, or nothing if the connection is closed first."""
        with suppress(OSError):
            reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
            try:
                for _ in range(times):
                    writer.write(data)
                    await writer.drain()
                head = await reader.read(2**16)
                return head if b"\r\n\r\n{" in head or not head else head + await reader.read(2**16)
            finally:
                writer.transport.abort()
        return b""

    async def again_and_again(self, data: bytes, times: int = 1, pause: float = 0.0) -> None:
        while True:
            await self.send(data, times)
            await asyncio.sleep(pause)

    async def login(self, key: str) -> float | None:
        start = time.perf_counter()
        request = verification(key, f"s{next(self.speakers)}", self.speech)
        with suppress(TimeoutError):
            answer = await asyncio.wait_for(self.send(request), 5)
            if b'"accepted":true' in answer:
                return time.perf_counter() - start
        return None

    async def during(
        self, count: int, client: Callable[[], Awaitable[object]], keys: list[str], seconds: int
    ) -> list[float | None]:
        crowd = [asyncio.ensure_future(client()) for _ in range(count)]
        await asyncio.sleep(1)
        logins = []
        for key in itertools.islice(itertools.cycle(keys), 5 * seconds):
            logins.append(asyncio.create_task(self.login(key)))
            await asyncio.sleep(0.2)
        times = await asyncio.gather(*logins)
        for task in crowd:
            task.cancel()
        await asyncio.gather(*crowd, return_exceptions=True)
        return times


def summary(times: list[float | None]) -> tuple[str, str]:
    answered = [seconds for seconds in times if seconds is not None]
    spread = f"{duration(statistics.median(answered))}, {duration(max(answered))}" if answered else ""
    return f"{len(answered)} of {len(times)}", spread


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=int, default=5, choices=range(1, 61), metavar="N")
    seconds = parser.parse_args().seconds
    psutil.Process().rlimit(psutil.RLIMIT_NOFILE, (4 * FILES, 4 * FILES))
    print(machine(quick=False))
    table = Table({"Overload": 48, "Other key": 9, "Median, worst": 17, "Same key": 9, "Median, worst ": 17})
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        with Store(f"{folder}/store.db") as store:
            voiceprint = store.model.enroll(EXAMPLES / "john-enroll.ogg")
            store.speakers.add_many((f"s{number}", voiceprint) for number in range(40 * seconds + 1))
            other, own = (store.keys.create(name, verify_only=True) for name in ("other", "own"))
        with serving(f"{folder}/store.db", log=subprocess.DEVNULL, files=FILES) as (port, server):
            clients = Clients(port)
            repeat = clients.again_and_again
            flac = verification(own, "s0", dense_flac())
            stalled = verification(own, "s0", bytes(10**6))[:1000]
            headers = b"GET /healthz HTTP/1.1\r\nX-Filler: " + b"x" * 2**20
            health = b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"
            overloads = {
                "None": (0, lambda: repeat(b"")),
                "1,100 idle connections, reopened after 1 s": (1100, lambda: repeat(b"", pause=1)),
                "4 requests with 300 MB of headers": (4, lambda: repeat(headers, 300, pause=0.1)),
                "100 clients with a wrong key": (100, lambda: repeat(verification("wrong", "s0", b"x"))),
                "100 clients asking for /healthz": (100, lambda: repeat(health)),
                "64 stalled uploads, reopened after 1 s": (64, lambda: repeat(stalled, pause=1)),
                "2 clients with 60 s of 8 channels at 384 kHz": (2, lambda: repeat(flac)),
            }
            for name, (count, client) in overloads.items():
                times = asyncio.run(clients.during(count, client, [other, own], seconds))
                table.add(name, *summary(times[::2]), *summary(times[1::2]))
                missed |= None in times[::2]
            print(f"\nThe worker holds {server.memory_info().rss / 1e6:.0f} MB at the end.")
    sys.exit(missed)


if __name__ == "__main__":
    main()
