"""What a model's shapes cannot tell: its crop, its scaling, and what its outputs mean."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Literal, TypeVar

import msgspec

from gazesdk import checks
from gazesdk.datasets.conventions import MPII_EYES, MPII_FACE, XGAZE_FACE
from gazesdk.engines.record import (
    RECORD_VERSION,
    Angles,
    BinnedAxis,
    Bins,
    Direction,
    EyePatches,
    FaceBox,
    Input,
    Output,
    Record,
    Region,
    Sign,
    Weights,
)
from gazesdk.errors import InputError

REGIONS: dict[str, Region] = {
    "box": FaceBox(forehead=0.29),  # as WIDER FACE is labelled, from which upstream's detectors learned
    "mpiifacegaze": MPII_FACE,
    "xgaze": XGAZE_FACE,
    "mpiigaze-eyes": MPII_EYES,
    "intel-eyes": EyePatches(1.8, "eye_widths"),
}
OUTPUTS = ("bins", "degrees", "radians", "vector")
_Part = TypeVar("_Part", Input, Record)


@dataclass(frozen=True)
class Description:
    """A field left at None comes from the preset, or else from the defaults. Each is a flag of the commands.

    The signs turn the model's values into ours: yaw and x toward the image's right, pitch and y up, and z
    toward the camera. `mean` and `deviation` are for levels from 0 to 1.
    """

    preset: str | None = None
    region: str | Region | None = None
    input_size: int | tuple[int, int] | None = None  # a side, or width and height; of one eye, for patches
    color: Literal["rgb", "bgr", "gray"] | None = None
    mean: tuple[float, float, float] | None = None
    deviation: tuple[float, float, float] | None = None
    output: str | None = None
    bins: int | None = None
    bin_width: float | None = None
    bin_offset: float | None = None
    yaw_head: int | str | None = None  # 0 or 1, or the head's name
    yaw_sign: int | None = None
    pitch_sign: int | None = None
    z_sign: int | None = None
    origin: str | None = None
    licence: str | None = None
    gaze_output: str | None = None  # among several outputs: names or numbers, with commas between
    eyes: str | None = None  # how the model takes eye patches: a key of feeding.EYES
    head_pose: str | None = None  # its last input, such as "radians:pitch,-yaw"

    def stated(self) -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name) is not None]

    def over(self, other: "Description") -> "Description":
        return replace(other, **{name: getattr(self, name) for name in self.stated()})


DEFAULTS = Description(
    region="box",
    color="rgb",
    mean=(0.485, 0.456, 0.406),  # ImageNet's
    deviation=(0.229, 0.224, 0.225),
    yaw_head=0,
    yaw_sign=1,
    pitch_sign=1,
    z_sign=1,
    licence="not stated",
)
_UPSTREAM = Description(input_size=448, output="bins", yaw_sign=-1)
_GAZE360 = replace(
    _UPSTREAM, bins=90, bin_width=4, bin_offset=-180, licence="research only: Gaze360 bars commercial use"
)
_MPIIFACEGAZE = replace(
    _UPSTREAM,
    region="mpiifacegaze",
    bins=28,
    bin_width=3,
    bin_offset=-42,
    licence="non-commercial: MPIIFaceGaze",
)
_PITCH_AND_YAW = Description(input_size=224, output="radians", yaw_head=1, yaw_sign=-1)
PRESETS = {
    "l2cs": _GAZE360,
    "mobilegaze": _GAZE360,
    "gaze360": _GAZE360,
    "mpiifacegaze": _MPIIFACEGAZE,
    "mpiigaze": _MPIIFACEGAZE,  # upstream's name for it
    "xgaze": replace(_PITCH_AND_YAW, region="xgaze", licence="non-commercial: ETH-XGaze"),
    "ptgaze-faces": replace(
        _PITCH_AND_YAW,
        region="mpiifacegaze",
        color="bgr",
        mean=(0.406, 0.456, 0.485),
        deviation=(0.225, 0.224, 0.229),
        licence=_MPIIFACEGAZE.licence,
    ),
    "mpiigaze-eyes": replace(
        _PITCH_AND_YAW,
        region="mpiigaze-eyes",
        input_size=(60, 36),
        color="gray",
        mean=(0, 0, 0),
        deviation=(1, 1, 1),
        eyes="mirror-left",
        head_pose="radians:pitch,-yaw",
        licence="non-commercial: MPIIGaze",
    ),
    "intel": Description(
        region="intel-eyes",
        input_size=60,
        color="bgr",
        mean=(0, 0, 0),
        deviation=(1 / 255,) * 3,
        output="vector",
        z_sign=-1,
        eyes="left,right",
        head_pose="degrees:yaw,-pitch,roll",
        licence="Apache-2.0",
    ),
}


def upstream_description(given: Description, bins: int) -> Description:
    """For a checkpoint of L2CS-Net or MobileGaze, whose bin count suggests the data that it learned from."""
    if given.preset is None:
        for name in ("gaze360", "mpiifacegaze"):
            if PRESETS[name].bins == bins:
                return replace(given, preset=name)
        return given.over(_UPSTREAM)
    return given


def shown_by(shape: Sequence[int]) -> Description:
    """What the shape of a model's first input tells. It comes before a preset. 0 is a side that is free."""
    _, channels, height, width = shape
    return Description(
        input_size=(width, height) if width and height else None, color="gray" if channels == 1 else None
    )


def completed(given: Description) -> Description:
    if given.preset is None:
        return given.over(DEFAULTS)
    return given.over(PRESETS[checks.choice(given.preset, "--preset", tuple(PRESETS))]).over(DEFAULTS)


def input_of(known: Description) -> Input:
    if known.input_size is None:
        raise InputError(
            f"the model's input size is not known: give --input-size, or a --preset ({', '.join(PRESETS)})"
        )
    width, height = known.input_size if isinstance(known.input_size, Sequence) else [known.input_size] * 2
    region = known.region
    if isinstance(region, str):
        region = REGIONS[checks.choice(region, "--region", tuple(REGIONS))]
    if isinstance(region, EyePatches):
        width, height = (
            2 * checks.count(width, "--input-size", 2048),
            checks.count(height, "--input-size", 2048) + 1,
        )
    assert region and known.color and known.mean and known.deviation
    (m0, m1, m2), (d0, d1, d2) = (
        (255 * checks.vector(values, flag, 3)).tolist()
        for flag, values in (("--mean", known.mean), ("--deviation", known.deviation))
    )
    return _validated(Input(region, width, height, known.color, (m0, m1, m2), (d0, d1, d2)), Input)


def record_of(
    known: Description, spec: Input, names: Sequence[str], sizes: Sequence[int], origin: str
) -> Record:
    """`names` and `sizes` are those of the model's outputs, in its order."""
    weights = Weights(known.origin or origin, known.licence or "")
    return _validated(Record(RECORD_VERSION, "gaze", spec, _output_of(known, names, sizes), weights), Record)


def _output_of(known: Description, names: Sequence[str], sizes: Sequence[int]) -> Output:
    found = ", ".join(f"{name} of {size}" for name, size in zip(names, sizes, strict=True))
    is_binned = len(sizes) == 2 and min(sizes) > 1
    kind = known.output or ("bins" if is_binned else "vector" if sum(sizes) == 3 else None)
    if kind is None:
        raise InputError(
            f"the model's outputs are {found}: say what they are with --output ({', '.join(OUTPUTS)})"
        )
    fits = {"bins": is_binned, "vector": sum(sizes) == 3}.get(
        checks.choice(kind, "--output", OUTPUTS), sum(sizes) == 2
    )
    if not fits:
        needed = {"bins": "two rows of bins", "vector": "3 values"}.get(kind, "2 values")
        raise InputError(f"the output '{kind}' needs {needed}, but the model's outputs are {found}")
    yaw_sign, pitch_sign, z_sign = map(_sign, (known.yaw_sign, known.pitch_sign, known.z_sign))
    if kind == "vector":
        return Direction((yaw_sign, pitch_sign, z_sign))
    head = yaw_index(known, names)
    if kind != "bins":
        return Angles("radians" if kind == "radians" else "degrees", head, yaw_sign, pitch_sign)
    if known.bins is not None and set(sizes) != {known.bins}:
        counts = " and ".join(map(str, dict.fromkeys(sizes)))
        source = f"the preset {known.preset}" if known.preset else "the description"
        raise InputError(f"the model has {counts} bins, but {source} is for {known.bins} bins")
    if known.bin_width is None or known.bin_offset is None:
        raise InputError(
            f"the model's outputs are {found} bins: give --bin-width and --bin-offset, or a --preset "
            f"({', '.join(PRESETS)})"
        )
    width, offset = (
        checks.number(known.bin_width, "--bin-width"),
        checks.number(known.bin_offset, "--bin-offset"),
    )
    return Bins(
        BinnedAxis("yaw", sizes[head], width, offset, yaw_sign),
        BinnedAxis("pitch", sizes[1 - head], width, offset, pitch_sign),
    )


def _sign(value: int | None) -> Sign:
    if value not in (1, -1):
        raise InputError(f"a sign must be 1 or -1, not {value!r}")
    return 1 if value == 1 else -1


def yaw_index(known: Description, names: Sequence[str]) -> Literal[0, 1]:
    choices = ("0", "1", *(names if len(names) == 2 else ()))
    if str(known.yaw_head) not in choices:
        raise InputError(f"--yaw-head must be one of {', '.join(choices)}, not {known.yaw_head!r}")
    return 1 if choices.index(str(known.yaw_head)) % 2 else 0


def other_head(known: Description, names: Sequence[str]) -> str:
    """What to give as `--yaw-head` to swap the two."""
    other = 1 - yaw_index(known, names)
    return names[other] if len(names) == 2 else str(other)


def _validated(value: _Part, kind: type[_Part]) -> _Part:
    """Through the reader that the runtime uses, so that no file is written which it would refuse."""
    try:
        return msgspec.json.decode(msgspec.json.encode(value), type=kind)
    except (msgspec.ValidationError, TypeError) as error:
        raise InputError(f"the description is not usable: {error}") from error
