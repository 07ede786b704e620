"""Runs jobs on a Ray cluster whose nodes see the same files at the same paths. It needs the `ray` extra."""

import logging
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from gazesdk.batch.jobs import Job, Outcome
from gazesdk.batch.local import POLL_SECONDS
from gazesdk.errors import InputError

try:
    import ray
except ImportError as error:
    raise InputError("--ray needs the `ray` extra: pip install ray") from error

MAX_IN_FLIGHT = 2000  # waiting on them takes time in proportion
RETRIES = 3  # after the death of a worker or its node; a file that fails by itself is not tried again


@contextmanager
def connection(address: str) -> Iterator[None]:
    if address != "auto" and not address.rpartition(":")[2].isdecimal():  # Ray might start its own cluster
        raise InputError(f"--ray takes HOST:PORT, ray://HOST:PORT or auto, not {address!r}")
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError, ImportError) as error:
        raise InputError(f"cannot join the Ray cluster at {address}: {error}") from error
    try:
        with redirect_stdout(sys.stderr):  # where Ray tells of lost workers
            yield
    finally:
        ray.shutdown()


def run_on_ray(
    jobs: Iterable[Job], at_once: int | None, stop: threading.Event
) -> Generator[Outcome, None, None]:
    """Yields each outcome as it comes. Leaving the `connection` ends the jobs that are under way."""
    task = ray.remote(max_retries=RETRIES)(_work)
    waiting = deque(jobs)
    if waiting and waiting[0].work.needs_gpu and not ray.cluster_resources().get("GPU"):
        raise InputError(
            "the Ray cluster has no GPU, so the work would wait for ever. Ray does not find a Jetson's by "
            "itself: start each node with ray start --num-gpus=1"
        )
    running: dict[Any, Job] = {}
    while (waiting or running) and not stop.is_set():
        while waiting and len(running) < (at_once or MAX_IN_FLIGHT):
            job = waiting.popleft()
            running[task.options(num_cpus=job.work.cpus, num_gpus=int(job.work.needs_gpu)).remote(job)] = job
        for answer in ray.wait(list(running), timeout=POLL_SECONDS)[0]:
            try:
                failure = ray.get(answer)
            except ray.exceptions.RayError as error:
                failure = f"Ray could not run it: {str(error).strip().splitlines()[-1]}"
            yield Outcome(running.pop(answer), failure)


def _work(job: Job) -> str | None:
    return job.run()
