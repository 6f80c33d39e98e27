"""Live calls at once on one core, over the WebSocket, against a server that this starts on loopback.

    python benchmarks/live.py [--calls 100 200 300] [--seconds 20] [--speech FOLDER]

Every line carries one call after another: the `phone` protocol's speech, as 20 ms packets of µ-law in real
time. One caller in ten is a stranger. A line is always in a session, so it is far busier than a real one.
A decision is late by the time from the last packet that it needed to its arrival. The server is held to
one core, and the callers to the others. Exits with 1 unless, at the smallest number of calls, there is no
fault and 99% of decisions are under 200 ms late. VOXPRINT_SECRET, if set, encrypts the store.
"""

import argparse
import asyncio
import io
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import soundfile
from common import SPEECH, Table, duration, machine
from loads.http import serving
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException
from websockets.frames import Frame, Opcode

from voxprint import Model, Store, Voiceprint
from voxprint.audio import read_audio

PACKET_SECONDS, PACKET_BYTES = 0.02, 160
CALL_SECONDS = 30
RAMP_SECONDS = 8
LATE_SECONDS = 0.2
FINISH = Frame(Opcode.TEXT, b'{"type": "finish"}').serialize(mask=True)


def frames(paths: list[Path]) -> list[bytes]:
    """A call, framed beforehand: a client library would take more CPU than the server does."""
    samples = np.concatenate([read_audio(path, rate=8000).samples for path in paths])[: CALL_SECONDS * 8000]
    soundfile.write(file := io.BytesIO(), samples, 8000, format="RAW", subtype="ULAW")
    data = file.getvalue()
    packets = (data[start : start + PACKET_BYTES] for start in range(0, len(data), PACKET_BYTES))
    return [*(Frame(Opcode.BINARY, packet).serialize(mask=True) for packet in packets), FINISH]


def callers(speech: Path, model: Model) -> list[tuple[Voiceprint, list[bytes]]]:
    """Each speaker's voiceprint, and their longest other call."""
    enrolments, tests = defaultdict(list), defaultdict(lambda: defaultdict(list))
    for line in (speech / "phone.enroll.tsv").read_text().splitlines()[1:]:
        name, path = line.split("\t")[:2]
        enrolments[name].append(speech / path)
    for name, path, label in map(str.split, (speech / "phone.trials.txt").read_text().splitlines()):
        if label == "target":
            tests[name][Path(path).parent].append(speech / path)
    one_each = {paths[0].parent.parent: name for name, paths in enrolments.items() if name in tests}
    return [
        (model.enroll(enrolments[name]), frames(max(tests[name].values(), key=len)[:8]))
        for name in one_each.values()
    ]


@dataclass
class Talk:
    packets: list[bytes]
    began: float
    sent: int = 0


class Exchange:
    def __init__(self, port: int, key: str, calls: Iterator[tuple[str, list[bytes]]]) -> None:
        self.port, self.key, self.calls = port, key, calls
        self.talking: dict[ClientConnection, Talk] = {}
        self.lateness: list[float] = []
        self.outcomes: Counter[str] = Counter()

    async def speak(self) -> None:
        while True:
            now = time.perf_counter()
            for call, talk in self.talking.items():
                due = int((now - talk.began) / PACKET_SECONDS)
                for packet in talk.packets[talk.sent : due]:
                    if not call.transport.is_closing():
                        call.transport.write(packet)
                talk.sent = due
            await asyncio.sleep(PACKET_SECONDS / 5)

    async def call(self) -> None:
        name, packets = next(self.calls)
        async with connect(
            f"ws://127.0.0.1:{self.port}/v1/speakers/{name}/stream?format=ulaw",
            additional_headers={"Authorization": f"Bearer {self.key}"},
            proxy=None,
        ) as call:
            began = time.perf_counter()
            self.talking[call] = Talk(packets, began)
            try:
                while (last := json.loads(await call.recv()))["type"] == "progress":
                    pass
            finally:
                del self.talking[call]
            if last["type"] == "decision":
                self.lateness.append(time.perf_counter() - began - last["audio_seconds"])
            self.outcomes[last["error"]["code"] if "error" in last else "decision"] += 1

    async def line(self, delay: float) -> None:
        await asyncio.sleep(delay)
        while True:
            try:
                await self.call()
            except (OSError, WebSocketException) as error:
                self.outcomes[type(error).__name__] += 1
                await asyncio.sleep(1)

    async def run(self, lines: int, seconds: int, server: psutil.Process) -> float:
        """Returns the share of a core that the server used."""
        delays = np.linspace(0, RAMP_SECONDS - 2, lines)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(work) for work in (self.speak(), *map(self.line, delays))]
            await asyncio.sleep(RAMP_SECONDS)
            self.lateness.clear()
            server.cpu_percent()
            await asyncio.sleep(seconds)
            busy = server.cpu_percent() / 100
            for task in tasks:
                task.cancel()
        return busy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--calls", type=int, nargs="+", default=[100, 200, 300], metavar="N")
    parser.add_argument("--seconds", type=int, default=20, help="for each number of calls")
    parser.add_argument("--speech", type=Path, default=SPEECH, metavar="FOLDER", help="the speech set")
    options = parser.parse_args()
    print(machine(quick=False))
    passed = []
    with tempfile.TemporaryDirectory() as folder:
        with Store(f"{folder}/store.db") as store:
            people = callers(options.speech, store.model)
            # Each call claims a new name, so none is a replay and nobody is locked. None is under 2 s.
            count = sum(options.calls) * (RAMP_SECONDS + options.seconds) // 2
            store.speakers.add_many((f"s{n}", people[n % len(people)][0]) for n in range(count))
            key = store.keys.create("benchmark", verify_only=True)
        calls = ((f"s{n}", people[(n + (n % 10 == 0)) % len(people)][1]) for n in itertools.count())
        most = ("--max-sessions", 2 * max(options.calls))
        with serving(f"{folder}/store.db", *most, log=subprocess.DEVNULL) as (port, server):
            busy_cores = psutil.cpu_percent(1, percpu=True)
            own, *others = sorted(psutil.Process().cpu_affinity(), key=busy_cores.__getitem__)
            for thread in server.threads():  # later ones inherit it
                psutil.Process(thread.id).cpu_affinity([own])
            psutil.Process().cpu_affinity(others)
            table = Table(
                {
                    "Calls": 5,
                    "Decisions": 9,
                    "Late: median, 99%": 19,
                    "Under 200 ms": 12,
                    "Core used": 9,
                    "Memory": 7,
                    "Faults": 6,
                }
            )
            for lines in sorted(options.calls):
                exchange = Exchange(port, key, calls)
                busy = asyncio.run(exchange.run(lines, options.seconds, server))
                late, faults = np.array(exchange.lateness or [np.inf]), exchange.outcomes
                del faults["decision"]
                table.add(
                    str(lines),
                    str(len(exchange.lateness)),
                    ", ".join(map(duration, np.percentile(late, [50, 99], method="higher"))),
                    f"{np.mean(late < LATE_SECONDS):.1%}",
                    f"{busy:.0%}",
                    f"{server.memory_info().rss / 1e6:.0f} MB",
                    str(dict(faults) or 0),
                )
                passed.append(not faults and np.mean(late < LATE_SECONDS) >= 0.99)
                time.sleep(3)  # the calls that were cut off are decided
    sys.exit(not passed[0])


if __name__ == "__main__":
    main()
