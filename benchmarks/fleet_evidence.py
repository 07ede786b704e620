"""Dropped frames and memory of `gazesdk monitor --evidence` on a live 720p stream. It needs ffmpeg.

python benchmarks/fleet_evidence.py --minutes 60 --compare 10

The stream is the demo's drive at 30 frames a second, served on loopback, with calm driving in between. For
the first `--compare` minutes a monitor without evidence runs beside it, so that both meet the same load.
"""

import argparse
import json
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from gazesdk import cli
from gazesdk.cli.demo import DRIVE
from gazesdk.io.feed import Sighting

CALM_SECONDS = 7  # the drive's start
FFMPEG = ["ffmpeg", "-v", "fatal", "-nostdin"]


def monitor(counts: Path, arguments: list[str]) -> None:
    """The command itself. A live source skips the numbers of the frames that were dropped."""
    from gazesdk.driver.trip import Trip

    take, minutes, began = Trip.take, dict[int, list[int]](), time.monotonic()

    def counting(trip: Trip, seen: Any) -> Any:
        if isinstance(seen, Sighting) and seen.frame:
            minute = int((time.monotonic() - began) / 60)
            tally = minutes.setdefault(minute, [0, seen.frame.number, 0])
            tally[0], tally[2] = tally[0] + 1, seen.frame.number
        return take(trip, seen)

    Trip.take = counting  # type: ignore[method-assign, assignment]
    cli.main(["monitor", *arguments, "--quiet"])
    counts.write_text(json.dumps([[taken, last - first + 1] for taken, first, last in minutes.values()]))


def make_playlist(folder: Path, calm_pieces: int) -> Path:
    # A sensor's noise, without which repeated frames would be a frozen camera.
    options = shlex.split(
        "-vf scale=1280:720,fps=30,noise=c0s=3:c0f=t -c:v libx264 -preset ultrafast -crf 26"
    )
    subprocess.run([*FFMPEG, "-i", str(DRIVE), *options, str(folder / "drive.mp4")], check=True)
    calm = ["-t", str(CALM_SECONDS), "-c", "copy", str(folder / "calm.mp4")]
    subprocess.run([*FFMPEG, "-i", str(folder / "drive.mp4"), *calm], check=True)
    (playlist := folder / "list.txt").write_text(("file drive.mp4\n" + "file calm.mp4\n" * calm_pieces) * 200)
    return playlist


def start(stack: ExitStack, playlist: Path, counts: Path, *options: str) -> "subprocess.Popen[bytes]":
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{probe.getsockname()[1]}"
    serve = [
        "-re",
        "-f",
        "concat",
        "-i",
        str(playlist),
        "-c",
        "copy",
        "-f",
        "mpegts",
        "-listen",
        "1",
        address,
    ]
    stack.callback(stack.enter_context(subprocess.Popen([*FFMPEG, *serve])).kill)
    time.sleep(2)
    state = ["--state-dir", str(counts.with_suffix(".state"))]
    process = subprocess.Popen([sys.executable, __file__, "--as", str(counts), address, *state, *options])
    stack.callback(stack.enter_context(process).terminate)
    return process


def resident_mb(pid: int, field: str = "VmRSS") -> float:
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6
    return 0.0


def encoders_of(pid: int) -> list[int]:
    found = []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in children.read_text().split():
                if b"encoder.py" in Path(f"/proc/{child}/cmdline").read_bytes():
                    found.append(int(child))
    return found


def dropped(counts: Path, minutes: int) -> str:
    taken, sent = map(sum, zip(*json.loads(counts.read_text())[:minutes], strict=True))
    return f"{sent - taken} of {sent} frames dropped ({1 - taken / sent:.2%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--compare", type=int, default=10)
    parser.add_argument("--calm", type=int, default=21, help="pieces of calm driving between two drives")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        playlist, evidence = make_playlist(folder, given.calm), folder / "evidence"
        with ExitStack() as stack:
            plain = start(stack, playlist, folder / "off.json")
            options = "--evidence", str(evidence), "--blur-passengers", "--quota-mb", "40"
            pid, began = start(stack, playlist, folder / "on.json", *options).pid, time.monotonic()
            for minute in range(1, given.minutes + 1):
                alone = together = once = 0.0
                while time.monotonic() < began + 60 * minute:
                    time.sleep(0.25)
                    own, encoders = resident_mb(pid), encoders_of(pid)
                    alone, together = max(alone, own), max(together, own + sum(map(resident_mb, encoders)))
                    once = max(once, own + sum(resident_mb(child, "RssAnon") for child in encoders))
                print(
                    f"minute {minute}: {alone:.0f} MB; with the encoder {together:.0f} MB, "
                    f"or {once:.0f} MB with shared libraries counted once",
                    flush=True,
                )
                if minute == given.compare:
                    print(f"without evidence: {resident_mb(plain.pid):.0f} MB", flush=True)
                    plain.terminate()
        print(
            f"first {given.compare} minutes, without evidence: {dropped(folder / 'off.json', given.compare)}"
        )
        print(f"first {given.compare} minutes, with evidence: {dropped(folder / 'on.json', given.compare)}")
        print(f"whole run, with evidence: {dropped(folder / 'on.json', given.minutes)}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as"]:
        monitor(Path(sys.argv[2]), sys.argv[3:])
    else:
        main()
