"""The service under load, on loopback, beside the library on the same audio.

    python benchmarks/service.py [--workers 1] [--seconds 20] [--store postgresql://...]

Clients verify 6 s of WAV against one name after another, so each request is scored and audited.
The population is a few voices at several speeds, so some are rejected. The rest are remembered
against replay. The rate per core is requests per second of the server's CPU time, which leaves out
the clients that share the machine. Exits with 1 on any error,
or if that rate is under a third of the library's. A --store must be an empty, throwaway database,
and --speakers more than the requests.
"""

import argparse
import asyncio
import io
import itertools
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import soundfile
import soxr
from loads.http import serving, verification
from threadpoolctl import threadpool_limits

import voxprint
from voxprint.audio import read_audio
from voxprint.store import Store

EXAMPLES = Path(__file__).parent.parent / "examples"
TURNS = 8


def people(model: voxprint.Model, rate: int) -> list[tuple[voxprint.Voiceprint, bytes]]:
    """Voiceprints with 6 s of WAV each: the example voices at several speeds, to make a population."""
    made = []
    for voice, speed in itertools.product(("john", "cori", "ljspeech"), (0.76, 0.87, 1.0, 1.15)):
        enrolment, *tests = (
            soxr.resample(read_audio(EXAMPLES / f"{voice}-{take}.ogg", rate=rate).samples, speed, 1)
            for take in ("enroll", "test", "test2")
        )
        file = io.BytesIO()
        soundfile.write(file, np.concatenate(tests)[: 6 * rate], rate, format="WAV", subtype="PCM_16")
        made.append((model.enroll(voxprint.Audio(enrolment, rate)), file.getvalue()))
    return made


def library_rate(model: voxprint.Model, voices: list[tuple[voxprint.Voiceprint, bytes]]) -> float:
    with threadpool_limits(1):
        others = model.population([voiceprint for voiceprint, _ in voices])
        model.verify(*voices[0], others=others)
        start = time.process_time()
        for voiceprint, wav in 10 * voices:
            model.verify(voiceprint, wav, others=others)
        return 10 * len(voices) / (time.process_time() - start)


def usage(server: psutil.Process) -> tuple[float, float]:
    """CPU seconds and resident MB of the server with its workers."""
    family = [server, *server.children(recursive=True)]
    return sum(sum(p.cpu_times()[:2]) for p in family), sum(p.memory_info().rss for p in family) / 1e6


class Load:
    """Clients that each send one request after another on one connection."""

    def __init__(self, port: int, key: str, wavs: list[bytes]) -> None:
        self.port, self.key, self.wavs = port, key, wavs
        self.numbers = itertools.count()
        self.latencies: list[float] = []
        self.outcomes: Counter[str] = Counter()

    def request(self) -> bytes:
        number = next(self.numbers)
        return verification(self.key, f"s{number}", self.wavs[number % len(self.wavs)])

    async def client(self, until: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        while (start := time.perf_counter()) < until:
            writer.write(self.request())
            head = await reader.readuntil(b"\r\n\r\n")
            answer = json.loads(await reader.readexactly(int(head.split(b"content-length:")[1].split()[0])))
            self.latencies.append(time.perf_counter() - start)
            self.outcomes["decided" if "accepted" in answer else answer.get("error", {}).get("code")] += 1
        writer.close()

    async def run(self, clients: int, seconds: float) -> None:
        until = time.perf_counter() + seconds
        async with asyncio.timeout(seconds + 60):
            await asyncio.gather(*(self.client(until) for _ in range(clients)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for option, default in {
        "clients": 32,
        "speakers": 10_000,
        "workers": 1,
        "seconds": 20,
        "rate": 8000,
    }.items():
        parser.add_argument(f"--{option}", type=int, default=default, help=f"default: {default}")
    parser.add_argument("--store", help="default: a temporary SQLite file")
    options = parser.parse_args()

    model = voxprint.load()
    voices = people(model, options.rate)
    with tempfile.TemporaryDirectory() as folder:
        location = options.store or f"{folder}/store.db"
        with Store(location) as store:
            if len(store.speakers):
                sys.exit(f"{store.label}: has speakers. Name an empty, throwaway store.")
            store.speakers.add_many((f"s{n}", voices[n % len(voices)][0]) for n in range(options.speakers))
            key = store.keys.create("benchmark")
        with serving(location, "--workers", options.workers) as (port, server):
            load = Load(port, key, [wav for _, wav in voices])
            asyncio.run(load.run(options.clients, 2))  # to warm up
            load.latencies.clear()
            elapsed, readings, rates = 0.0, [usage(server)], []
            for _ in range(TURNS):  # in turns, so that a drift in the machine's speed falls on both
                start = time.perf_counter()
                asyncio.run(load.run(options.clients, options.seconds / TURNS))
                elapsed += time.perf_counter() - start
                readings.append(usage(server))
                rates.append(library_rate(model, voices))

    count, library = len(load.latencies), statistics.harmonic_mean(rates)
    per_core = count / (readings[-1][0] - readings[0][0])
    errors = load.outcomes.total() - load.outcomes["decided"]
    percentiles = np.percentile(load.latencies, [50, 90, 99]) * 1000
    print(f"{options.clients} clients, {options.speakers} speakers, {options.workers} worker(s)")
    print(f"requests  {count} in {elapsed:.1f} s, {count / elapsed:.0f}/s")
    print(f"errors    {errors} {dict(load.outcomes) if errors else ''}")
    print("latency   p50 {:.0f} ms, p90 {:.0f} ms, p99 {:.0f} ms".format(*percentiles))
    print(f"memory    {', '.join(f'{memory:.0f}' for _, memory in readings)} MB, from start to end")
    print(f"per core  {per_core:.0f}/s; the library {library:.0f}/s; ratio {per_core / library:.2f}")
    sys.exit(1 if errors or per_core < library / 3 else 0)


if __name__ == "__main__":
    main()
