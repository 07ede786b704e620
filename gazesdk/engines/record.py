"""The record by which an engine describes itself. It is JSON, kept in the ONNX metadata."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from gazesdk.versioned import decode_versioned

RECORD_VERSION = 1
METADATA_KEY = "gazesdk"
# A clip engine's second input, and the output that fills it.
PAST, FEATURES = "past", "features"
MAX_FRAMES = 64
MAX_PAST = 2**26  # values kept for each person; RSP-MCGaze at 448 pixels keeps 26 million

Side = Annotated[int, Meta(ge=1, le=4096)]
Positive = Annotated[float, Meta(gt=0)]
Sign = Literal[1, -1]


class Part(Struct, frozen=True, forbid_unknown_fields=True):
    """A field that this release does not know could change the angles, so it is refused."""


class WholeFrame(Part, frozen=True, tag_field="kind", tag="frame"):
    """The frame or a window of it, padded to a square."""


class LevelFace(Part, frozen=True, tag_field="kind", tag="level_face"):
    """A square, level with the eyes, `span` times the face's size."""

    span: Positive


class EyeBand(Part, frozen=True, tag_field="kind", tag="eyes"):
    """A band between the eyes and level with them, `span` times as wide as they are apart in 3-D."""

    span: Positive


class FaceBox(Part, frozen=True, tag_field="kind", tag="box"):
    """The keypoints' upright box, raised by `forehead` times its height and stretched to the input."""

    forehead: Annotated[float, Meta(ge=0)]


class HeadBox(Part, frozen=True, tag_field="kind", tag="head"):
    """An upright square, `span` times the head's longer side. It needs no face in view.

    With `face_span`, a face that is in view is cut closer: so many heads across, and between the eyes.
    """

    span: Positive
    face_span: Positive | None = None


class NormalisedFace(Part, frozen=True, tag_field="kind", tag="normalised"):
    """What a camera sees that is aimed at the face's `centre`, rolled with the head and `distance` away.

    `field` is the picture's width at that distance. Both are in millimetres.
    """

    centre: Literal["eyes_and_nose", "eyes_and_mouth"]
    distance: Positive
    field: Positive


class EyePatches(Part, frozen=True, tag_field="kind", tag="eye_patches"):
    """A patch of each eye, the image's left first, side by side above one row that holds the head's pose.

    Each is what a camera sees that is aimed at that eye and rolled with the head, `field` across in `unit`.
    The row starts with the head's yaw and pitch in degrees, and ends with its pitch and minus its yaw.
    """

    field: Positive
    unit: Literal["millimetres", "eye_widths"]  # an eye's width is that between its corners in the picture
    equalise: bool = False  # each patch's histogram
    either_eye: bool = False  # it reads any eye in either place, so a picture of one can fill both


class NoseCentred(Part, frozen=True, tag_field="kind", tag="keypoints"):
    """No picture, but the 70 keypoints from the nose, in units of its distance to the chin.

    The input has a column for each, and one row of distances or two of x and y.
    """

    features: Literal["distances", "xy"]


Region = WholeFrame | LevelFace | EyeBand | FaceBox | HeadBox | NormalisedFace | EyePatches | NoseCentred


class Input(Part, frozen=True):
    """One NCHW float tensor of (level - mean) / deviation, with levels from 0 to 255."""

    region: Region
    width: Side
    height: Side
    color: Literal["gray", "bgr", "rgb"]
    mean: tuple[float, float, float]
    deviation: tuple[Positive, Positive, Positive]
    fill: float | None = None  # the level outside the frame; None repeats the frame's edge
    frames: Annotated[int, Meta(ge=1, le=MAX_FRAMES)] = 1  # per clip; only the newest comes as a picture
    features: Annotated[int, Meta(ge=0)] = 0  # values that stand for each earlier frame
    # Steps that follow the crop, in this order.
    auto_exposure: bool = False  # a dim picture is brightened, up to eightfold
    halves: bool = False  # a grey picture becomes two planes: its left half, and its right half mirrored
    noise_floor: Positive | None = None  # each plane is standardised, as if it held this much more noise

    def __post_init__(self) -> None:
        if (self.frames > 1) != (self.features > 0):
            raise ValueError("a clip of several frames needs features, and a single frame has none")
        if (self.frames - 1) * self.features > MAX_PAST:
            raise ValueError(f"a clip's earlier frames may hold {MAX_PAST} features in all")
        if self.halves and (self.width % 2 or self.color != "gray"):
            raise ValueError("only a grey picture of even width has halves")
        if self.picture != self and isinstance(self.region, EyePatches | NoseCentred):
            raise ValueError("only a single picture can take the steps that follow a crop")
        if isinstance(self.region, EyePatches) and (
            self.width % 2 or min(self.width, self.height) < 4 or self.features
        ):
            raise ValueError("eye patches need an even width, sides of at least 4, and single frames")

    @property
    def past_shape(self) -> tuple[int, int]:
        return self.frames - 1, self.features

    @property
    def picture(self) -> "Input":
        """Without the steps that follow the crop."""
        has_steps = self.auto_exposure or self.halves or self.noise_floor
        plain = {"auto_exposure": False, "halves": False, "noise_floor": None}
        return msgspec.structs.replace(self, **plain) if has_steps else self

    @property
    def shape(self) -> tuple[int, int, int]:
        if self.halves:
            return 2, self.height, self.width // 2
        return 1 if self.color == "gray" else 3, self.height, self.width


class Anchors(Part, frozen=True, tag_field="kind", tag="anchors"):
    """BlazeFace's `offsets` and `logits`. Each grid is cells across and anchors per cell."""

    grids: tuple[tuple[Side, Side], ...]
    rows_per_column: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0  # less for a wide input

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        anchors = sum(cells * round(cells * self.rows_per_column) * each for cells, each in self.grids)
        return {"offsets": (anchors, 16), "logits": (anchors,)}


class Mesh(Part, frozen=True, tag_field="kind", tag="mesh"):
    """Face Mesh's `vertices`, and the logit of a face's `presence`."""

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"vertices": (468, 3), "presence": (1,)}


class Points(Part, frozen=True, tag_field="kind", tag="points"):
    """The 70 `keypoints` themselves, the logit of a face's `presence`, and the openness of its `mouth`."""

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"keypoints": (70, 3), "presence": (1,), "mouth": (1,)}


class BinnedAxis(Part, frozen=True):
    """Logits in the tensor `name`. Bin i stands for `sign * (offset + i * width)` of our degrees."""

    name: str
    count: Side
    width: Positive
    offset: float
    sign: Sign = 1


class Bins(Part, frozen=True, tag_field="kind", tag="bins"):
    yaw: BinnedAxis
    pitch: BinnedAxis

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {axis.name: (axis.count,) for axis in (self.yaw, self.pitch)}


class Angles(Part, frozen=True, tag_field="kind", tag="angles"):
    """Yaw and pitch in one tensor, `angles`. The signs turn them into ours."""

    unit: Literal["degrees", "radians"]
    yaw_index: Literal[0, 1]
    yaw_sign: Sign
    pitch_sign: Sign

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"angles": (2,)}


class Direction(Part, frozen=True, tag_field="kind", tag="vector"):
    """A `vector` of any length. The signs turn it to x right, y up and z toward the camera."""

    signs: tuple[Sign, Sign, Sign]

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"vector": (3,)}


class Sectors(Part, frozen=True, tag_field="kind", tag="sectors"):
    """A score for each of the 12 viewing `sectors`."""

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"sectors": (12,)}


class HeadPose(Part, frozen=True, tag_field="kind", tag="head_pose"):
    """A whole head: the logit of its `presence`, its `box` (x, y and side in the crop), its forward and up
    `axes`, and their `sigma` in degrees."""

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"presence": (1,), "box": (3,), "axes": (2, 3), "sigma": (1,)}


class HandPoints(Part, frozen=True, tag_field="kind", tag="hand"):
    """The 21 `points` of a hand, and the chance of its `presence`."""

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"points": (21, 3), "presence": (1,)}


Layout = Literal["yolox", "yolox_decoded", "columns", "rows", "best"]


class Objects(Part, frozen=True, tag_field="kind", tag="objects"):
    """An object detector's one tensor, `name`, in its maker's `layout`."""

    layout: Layout
    name: str
    shape: tuple[int, int]

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {self.name: self.shape}


Output = Anchors | Mesh | Points | Bins | Angles | Direction | Sectors | HeadPose | HandPoints | Objects

# What an engine that reads the eyes gives beside the gaze. `eyes` has a row for each eye, the image's left
# first: the pupil's x and y in the crop, openness and visibility. `sigma` is in degrees.
EYE_STATE_SHAPES = {"eyes": (2, 4), "sigma": (1,)}


class Weights(Part, frozen=True):
    origin: str
    licence: str


class Sigmas(Part, frozen=True):
    """The least `sigma` at which it held 68% of held-out errors, with a face in view and without."""

    face: Annotated[float, Meta(ge=0, le=180)] | None = None
    faceless: Annotated[float, Meta(ge=0, le=180)] | None = None


class Record(Part, frozen=True):
    version: int
    role: Literal["detector", "keypoints", "gaze", "sectors", "head"]
    input: Input
    output: Output
    weights: Weights
    eye_state: bool = False
    sigmas: Sigmas = Sigmas()
    # It is the bundled eye network with other angles, so a tracker runs it in that one's place.
    replaces_bundled: bool = False

    def __post_init__(self) -> None:
        if self.replaces_bundled and not self.eye_state:
            raise ValueError("an engine that replaces the bundled one must read the eyes' state")

    @property
    def input_shapes(self) -> list[tuple[int, ...]]:
        """The graph's inputs in order, less their batch axis: the picture, then any clip's past."""
        return [self.input.shape, self.input.past_shape] if self.input.frames > 1 else [self.input.shape]

    @property
    def output_shapes(self) -> dict[str, tuple[int, ...]]:
        """The tensors that the SDK reads, less their batch axis."""
        shapes = self.output.shapes | (EYE_STATE_SHAPES if self.eye_state else {})
        return shapes | {FEATURES: (self.input.features,)} if self.input.frames > 1 else shapes


def encode_record(record: Record) -> str:
    return msgspec.json.encode(record).decode()


def decode_record(text: str | bytes, engine_name: str) -> Record:
    return decode_versioned(text, Record, RECORD_VERSION, engine_name, "engine record")
