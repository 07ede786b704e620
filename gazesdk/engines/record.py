"""The record by which an engine describes itself. It is JSON, kept in the ONNX metadata."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from gazesdk.errors import EngineError

RECORD_VERSION = 1
METADATA_KEY = "gazesdk"

Side = Annotated[int, Meta(ge=1, le=4096)]
Positive = Annotated[float, Meta(gt=0)]


class Part(Struct, frozen=True, forbid_unknown_fields=True):
    """A field that this release does not know could change the angles, so it is refused."""


class WholeFrame(Part, frozen=True, tag_field="kind", tag="frame"):
    """The frame or a window of it, padded to a square."""


class LevelFace(Part, frozen=True, tag_field="kind", tag="level_face"):
    """A square, level with the eyes, `span` times the face from forehead to chin."""

    span: Positive


class EyeBand(Part, frozen=True, tag_field="kind", tag="eyes"):
    """A band between the eyes and level with them, `span` times as wide as they are apart in 3-D."""

    span: Positive


Region = WholeFrame | LevelFace | EyeBand


class Input(Part, frozen=True):
    """One NCHW float tensor of (level - mean) / deviation, with levels from 0 to 255."""

    region: Region
    width: Side
    height: Side
    color: Literal["gray", "bgr", "rgb"]
    mean: tuple[float, float, float]
    deviation: tuple[Positive, Positive, Positive]
    fill: float | None = None  # the level outside the frame; None repeats the frame's edge
    frames: Literal[1] = 1  # per clip

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1 if self.color == "gray" else 3, self.height, self.width


class Anchors(Part, frozen=True, tag_field="kind", tag="anchors"):
    """BlazeFace's `offsets` and `logits`. Each grid is cells per side and anchors per cell."""

    grids: tuple[tuple[Side, Side], ...]

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        anchors = sum(cells * cells * per_cell for cells, per_cell in self.grids)
        return {"offsets": (anchors, 16), "logits": (anchors,)}


class Mesh(Part, frozen=True, tag_field="kind", tag="mesh"):
    """Face Mesh's `vertices`, and the logit of a face's `presence`."""

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"vertices": (468, 3), "presence": (1,)}


class BinnedAxis(Part, frozen=True):
    """Logits in the tensor `name`. Bin i stands for `sign * (offset + i * width)` of our degrees."""

    name: str
    count: Side
    width: Positive
    offset: float
    sign: Literal[1, -1] = 1


class Bins(Part, frozen=True, tag_field="kind", tag="bins"):
    yaw: BinnedAxis
    pitch: BinnedAxis

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {axis.name: (axis.count,) for axis in (self.yaw, self.pitch)}


Output = Anchors | Mesh | Bins

# What an engine that reads the eyes gives beside the gaze. `eyes` has a row for each eye, the image's left
# first: the pupil's x and y in the crop, openness and visibility. `sigma` is in degrees.
EYE_STATE_SHAPES = {"eyes": (2, 4), "sigma": (1,)}


class Weights(Part, frozen=True):
    origin: str
    licence: str


class Record(Part, frozen=True):
    version: int
    role: Literal["detector", "keypoints", "gaze"]
    input: Input
    output: Output
    weights: Weights
    eye_state: bool = False

    @property
    def output_shapes(self) -> dict[str, tuple[int, ...]]:
        """The tensors that the SDK reads, less their batch axis."""
        return self.output.shapes | (EYE_STATE_SHAPES if self.eye_state else {})


class _Versioned(Struct):
    version: int


def encode_record(record: Record) -> str:
    return msgspec.json.encode(record).decode()


def decode_record(text: str | bytes, engine_name: str) -> Record:
    try:
        version = msgspec.json.decode(text, type=_Versioned).version
        if version != RECORD_VERSION:
            raise EngineError(
                f"{engine_name} has an engine record of version {version}, and this gazesdk reads version "
                f"{RECORD_VERSION}: upgrade gazesdk"
            )
        return msgspec.json.decode(text, type=Record)
    except msgspec.DecodeError as error:
        raise EngineError(f"{engine_name} has a damaged engine record: {error}") from error
