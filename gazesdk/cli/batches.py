"""What `track` and `monitor` do with many recordings."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gazesdk.cli.options import Tracking
from gazesdk.cli.terminal import INTERRUPTED, console, progress_bar, stop_request
from gazesdk.errors import InputError, OutputError
from gazesdk.files import refuse_overwriting

if TYPE_CHECKING:
    from gazesdk.batch.jobs import Job, Work

PANEL = "Many recordings"


@dataclass(frozen=True)
class Batch:
    out_dir: Annotated[
        Path | None,
        typer.Option(
            help="A folder for each source's results. A rerun skips finished ones.", rich_help_panel=PANEL
        ),
    ] = None
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, help="How many to run at once.", rich_help_panel=PANEL),
    ] = None
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run them on this Ray cluster.", rich_help_panel=PANEL),
    ] = None

    def is_wanted(self, sources: Sequence[str | tuple[str, ...]], **single_only: object) -> bool:
        """`single_only` are the command's options that make no sense for more than one source."""
        if self.out_dir is None and (len(sources) > 1 or self.jobs or self.ray is not None):
            raise InputError(
                "several sources, --jobs and --ray need --out-dir FOLDER for the results; for the segments "
                "of one trip, give --join"
            )
        single_only["join"] = any(isinstance(source, tuple) for source in sources)
        if self.out_dir and (given := [name for name, value in single_only.items() if value]):
            raise InputError(f"--{given[0]} is for one source, and cannot be used with --out-dir")
        return self.out_dir is not None

    def run(
        self,
        sources: Sequence[str | tuple[str, ...]],
        task: Callable[..., None],
        suffixes: tuple[str, ...],
        tracking: Tracking,
        quiet: bool,
        **other_options: object,
    ) -> None:
        """`task` takes a source, then a path to write for each suffix."""
        from gazesdk.batch.jobs import Work

        if self.ray is None:
            tracking.open()  # a bad option fails once, and TensorRT's plans are built once
        chosen = vars(tracking.portable()) | other_options
        jobs = self._plan(
            list(map(str, sources)), Work(task, suffixes, chosen, tracking.threads, tracking.needs_gpu)
        )
        waiting = [job for job in jobs if not job.is_finished()]
        done = failed = 0
        with ExitStack() as stack:
            if self.ray is not None and waiting:
                from gazesdk.batch.cluster import connection, run_on_ray

                stack.enter_context(connection(self.ray))  # first, since Ray sets its own SIGTERM handler
                outcomes = run_on_ray(waiting, self.jobs, stack.enter_context(stop_request()))
            else:
                from gazesdk.batch.local import run_here

                outcomes = run_here(waiting, self.jobs or 1, stack.enter_context(stop_request()))
            stack.enter_context(closing(outcomes))
            progress = stack.enter_context(progress_bar(quiet))
            for job, failure in progress.track(outcomes, len(waiting), description="Recordings"):
                if failure is None:
                    done += 1
                else:
                    failed += 1
                    named = failure if str(job.source) in failure else f"{job.source}: {failure}"
                    console().print("gazesdk:", *named.split())
        left = len(waiting) - done - failed
        counts = f"{done} done, {len(jobs) - len(waiting)} finished before, {failed} failed"
        console(quiet).print(
            f"{counts}{f', {left} left' if left else ''}. The results are in {self.out_dir}."
        )
        if left or failed:
            raise typer.Exit(INTERRUPTED if left else 1)

    def _plan(self, sources: list[str], work: "Work") -> "list[Job]":
        from gazesdk.batch.jobs import Job
        from gazesdk.io.sources import is_address

        assert self.out_dir
        if any(map(is_address, sources)):
            raise InputError("--out-dir takes recordings, not cameras, streams or pipelines")
        folder, recipe = self.out_dir.resolve(), work.recipe()
        paths = dict.fromkeys(Path(source).resolve() for source in sources)
        jobs = [Job(path, folder, work, recipe) for path in paths]
        refuse_overwriting(
            [*paths, *work.files], [file for job in jobs for file in (*job.outputs, job.receipt)]
        )
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"cannot make the folder {self.out_dir}: {error.strerror}") from error
        return jobs
