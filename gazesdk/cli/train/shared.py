"""The options that the gaze networks' subcommands share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from gazesdk import checks
from gazesdk.camera import Camera
from gazesdk.cli import options
from gazesdk.cli.terminal import console
from gazesdk.engines.building import cache_folder
from gazesdk.engines.record import Weights
from gazesdk.errors import GazeError, InputError, OutputError
from gazesdk.files import refuse_overwriting

if TYPE_CHECKING:
    from gazesdk.datasets.framing import Framing
    from gazesdk_export.training.job import Job, Parent
    from gazesdk_export.training.schedule import Schedule

UNSTATED = "not stated"

Data = Annotated[list[Path], Argument(help="Data sets, each a folder or a label file.", exists=True)]
Out = Annotated[Path, Option("--out", "-o", help="The .onnx engine to write.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1)]
Licence = Annotated[
    str | None, Option(help="The weights' licence, kept in the engine. Most data sets bar commerce.")
]
Direct = Annotated[
    bool | None,
    Option(
        "--direct/--tracked",
        help="Give the network each picture whole. By default, where the picture is its crop.",
    ),
]


@dataclass(frozen=True)
class Faces:
    """Which samples there are, and how their faces are found. The options are those of `gazesdk eval`."""

    layout: Annotated[
        str | None, Option(help="The data's layout; without it, recognised from the files.")
    ] = None
    hold_out: Annotated[
        list[str] | None, Option(help="A person to validate on, and never to train on; repeat it for more.")
    ] = None
    pad: options.Pad = (0, 0, 0, 0)
    min_confidence: options.MinConfidence = 0.5
    camera: options.CameraFile = None
    direct: Direct = None
    min_found: Annotated[
        float, Option(min=0, max=1, help="Stop if a smaller share of the pictures shows a face.")
    ] = 0.5

    def framing(self) -> "Framing":
        from gazesdk.datasets.framing import Framing

        confidence = checks.number(self.min_confidence, "--min-confidence", 0, 1)
        return Framing(self.pad, confidence, Camera.load(self.camera) if self.camera else None, self.direct)


@dataclass(frozen=True)
class Training:
    start_from: Annotated[
        Path | None, Option(help="An earlier run's .pt file, to fine-tune on this data.", exists=True)
    ] = None
    weights: Annotated[
        Path | None,
        Option(help="A plain ResNet's weights to start from, in place of the hub's.", exists=True),
    ] = None
    steps: Annotated[int | None, Option(min=1, help="In place of the preset's. Raise it to go on.")] = None
    batch: Annotated[int | None, Option(min=2, max=65536, help="Of all processes together.")] = None
    learning_rate: Annotated[float | None, Option(min=0, max=10, help="In place of the preset's.")] = None
    seed: Seed = 0
    device: Annotated[Literal["cpu", "cuda"] | None, Option(help="Without it, a GPU if there is one.")] = None
    mixed: Annotated[
        Literal["off", "bf16", "fp16"] | None,
        Option(help="Mixed precision. Without it, the small presets take the device's fastest."),
    ] = None
    workers: Annotated[
        int, Option(min=0, max=256, help="Processes that load pictures for each one that trains.")
    ] = 0
    checkpoint: Annotated[
        Path | None,
        Option(help="Written as training goes, and a rerun resumes from it. Without it, OUT as .pt."),
    ] = None
    report_steps: Annotated[int, Option(min=1, help="Steps from one checkpoint to the next.")] = 250
    cache: Annotated[
        Path | None, Option(help="Where the faces' keypoints are kept; without it, the user's cache.")
    ] = None
    licence: Licence = None
    quiet: options.Quiet = False

    def parent(self, data: Sequence[Path], out: Path, network: str) -> "Parent | None":
        """Checks the options first."""
        check_outputs([*data, self.weights, self.start_from], out, *self._beside(out))
        checks.number(self.learning_rate or 0, "--learning-rate")
        if self.start_from and self.weights:
            raise InputError("--start-from gives all the first weights: leave out --weights")
        with export_extra():
            from gazesdk_export.training.job import Parent
        return Parent.read(self.start_from, network) if self.start_from else None

    def schedule(self, preset: "Schedule") -> "Schedule":
        from gazesdk_export.training.schedule import FINE_TUNING_SHARE

        preset = replace(
            preset, learning_rate=preset.learning_rate * (FINE_TUNING_SHARE if self.start_from else 1)
        )
        return replace(preset, **given(steps=self.steps, learning_rate=self.learning_rate, seed=self.seed))

    @contextmanager
    def job(
        self,
        data: Sequence[Path],
        out: Path,
        faces: Faces,
        parent: "Parent | None",
        preset: str,
        title: str,
        mixed: bool,
    ) -> Iterator["Job"]:
        from gazesdk_export.data.found_faces import Search
        from gazesdk_export.training.job import Job
        from gazesdk_export.training.loop import Run, joined
        from gazesdk_export.training.precision import fastest_on
        from gazesdk_export.training.splits import read_splits

        terms = terms_of(data, self.licence, parent.record.weights if parent else title)
        search = Search(faces.framing(), self.cache or cache_folder() / "keypoints")
        checkpoint, curves = self._beside(out)
        with joined(self.device) as team:
            precision = self.mixed or (fastest_on(team.device) if mixed else "off")
            run = Run(
                checkpoint,
                team,
                precision,
                self.workers,
                self.report_steps,
                curves,
                {"preset": preset},
                console=console(self.quiet),
            )
            splits = read_splits(data, self.seed, faces.layout, faces.hold_out or ())
            run.say("\n".join(splits.notes))
            yield Job(splits, search, run, out, terms, faces.min_found, parent, self.weights)

    def _beside(self, out: Path) -> tuple[Path, Path]:
        """The checkpoint and the curves that go with an engine."""
        return self.checkpoint or out.with_suffix(".pt"), out.with_suffix(".curves.png")


def terms_of(data: Sequence[Path], licence: str | None, start: Weights | str) -> Weights:
    """`start` is the network's name, or the terms of its first weights, which still hold."""
    sources, licence = ", ".join(path.resolve().name for path in data), licence or UNSTATED
    if isinstance(start, str):
        return Weights(f"{start}, trained on {sources}", licence)
    both = licence if licence == start.licence else f"{start.licence}; for {sources}, {licence}"
    return Weights(f"{start.origin}; fine-tuned on {sources}", both)


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def check_outputs(inputs: Sequence[Path | None], out: Path, *others: Path) -> None:
    if out.suffix.lower() != ".onnx":
        raise InputError(f"the output's name must end in .onnx, and {out} does not")
    refuse_overwriting(inputs, [out, *others])
    if not out.resolve().parent.is_dir():
        raise OutputError(f"cannot write {out}: its folder is not there")


@contextmanager
def export_extra() -> Iterator[None]:
    """Round the imports from gazesdk_export."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        raise GazeError(f"{package} is not installed: pip install 'gazesdk[export]'") from error
