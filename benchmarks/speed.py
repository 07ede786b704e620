"""Times `Tracker.infer` beside MediaPipe Face Mesh on one core: `python benchmarks/speed.py VIDEO --help`."""

import itertools
import json
import os
import resource
import subprocess
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import gazesdk
from gazesdk.io import open_source

TURN = 5  # frames; the two take turns, so that a change in the machine's load meets both


def main(
    video: Path,
    peer_python: Annotated[Path, typer.Option(help="The Python of an environment with mediapipe 0.10.21.")],
    max_faces: int = 1,
) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # the peer inherits it
    tracker = gazesdk.Tracker(max_faces=max_faces)
    ours, theirs = [], []
    command = [peer_python, Path(__file__).with_name("mediapipe_peer.py"), video]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as peer, open_source(video) as source:
        assert peer.stdin and peer.stdout
        frames = iter(source)
        while turn := list(itertools.islice(frames, TURN)):
            print(len(turn), file=peer.stdin, flush=True)
            theirs += json.loads(peer.stdout.readline())
            for frame in turn:
                started = time.perf_counter()
                result = tracker.infer(frame.image, frame.timestamp)
                ours.append((time.perf_counter() - started, bool(result.faces)))

    means = []
    for name, timings in (("MediaPipe", theirs), ("gazesdk", ours)):
        milliseconds, found = np.array(timings).T * [[1000], [1]]
        means.append(milliseconds.mean())
        print(
            f"{name:10} mean {means[-1]:.2f} ms, median {np.median(milliseconds):.2f}, "
            f"99th percentile {np.percentile(milliseconds, 99):.2f}; "
            f"a face in {found.sum():.0f} of {len(found)}"
        )
    print(f"Ratio of the means: {means[1] / means[0]:.3f} ({means[0] / means[1]:.1f} times as fast)")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Peak memory, with the decoder and {2 * TURN} frames held: {peak:.0f} MB")


if __name__ == "__main__":
    typer.run(main)
