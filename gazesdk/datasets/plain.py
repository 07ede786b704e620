"""A folder with labels.csv, and our renders, which are many such folders."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import get_args

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from gazesdk.arrays import Box
from gazesdk.checks import MAX_FRAME_SIDE
from gazesdk.datasets.containers import read_keypoints
from gazesdk.datasets.sample import Kind, Sample
from gazesdk.datasets.videos import Timelines
from gazesdk.errors import InputError
from gazesdk.files import atomic_path, read_text
from gazesdk.io.labels import ANGLE_COLUMNS, Row, index_in, label_of, labels_file, number_in, read_rows
from gazesdk.io.stills import is_image
from gazesdk.versioned import decode_versioned

KEYPOINTS_FILE = "keypoints.npy"
RENDERS_FILE, RENDERS_VERSION = "renders.json", 1
EDGES = ("x0", "y0", "x1", "y1")
KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
MAX_FRAME_NUMBER = 2**31 - 1


def read_plain(path: Path) -> Iterator[Sample]:
    labels = labels_file(path)
    return chain.from_iterable(
        read_rows(labels, ("file", *ANGLE_COLUMNS), partial(_samples, labels, Timelines()))
    )


def read_renders(folder: Path) -> Iterator[Sample]:
    stamp = folder / RENDERS_FILE
    decode_versioned(read_text(stamp), object, RENDERS_VERSION, str(stamp), "record of renders", InputError)
    for labels in sorted(folder.glob("part_*/labels.csv")):
        yield from read_plain(labels)


def write_plain(folder: Path, rows: Sequence[Mapping[str, object]], keypoints: ArrayLike) -> None:
    """Writes the labels of pictures that are in the folder. labels.csv comes last, to mark it as whole."""
    with atomic_path(folder / KEYPOINTS_FILE) as unfinished:
        np.save(unfinished, np.asarray(keypoints, np.float32))
    read_keypoints.cache_clear()
    with (
        atomic_path(folder / "labels.csv") as unfinished,
        unfinished.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.writer(file)
        writer.writerow([*rows[0], "keypoints"])
        for index, row in enumerate(rows):
            writer.writerow(
                [*(f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row.values()), index]
            )


def _samples(labels: Path, timelines: Timelines, row: Row, origin: str) -> list[Sample]:
    """One for an image, and one for each labelled frame of a video."""
    if is_image(Path(row["file"])) or not Path(row["file"]).suffix:
        return [_sample(labels, row, origin)]
    sample = _sample(labels, row | {"clip": ""}, origin)
    numbers = timelines.frames_in(Path(sample.file), row)
    return [replace(sample, clip=sample.file, frame=number, video_frame=number) for number in numbers]


def _sample(labels: Path, row: Row, origin: str) -> Sample:
    image, (yaw, pitch), person = label_of(labels.parent, row)
    kind = row.get("kind", "").lower() or "frame"
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}, not {row['kind']!r}")
    clip = row.get("clip", "")
    return Sample(
        origin,
        str(image),
        yaw,
        pitch,
        person,
        KINDS[kind],
        split=row.get("split", "").lower(),
        clip=clip and f"{labels.parent.name}/{person}/{clip}",
        frame=index_in(row, "frame", MAX_FRAME_NUMBER) if clip else 0,
        head_box=_box(row, "head"),
        face_box=_box(row, "face"),
        keypoints_at=_keypoints_at(labels, row),
    )


def _box(row: Row, part: str) -> Box | None:
    names = [f"{part}_{edge}" for edge in EDGES]
    if not any(map(row.get, names)):
        return None
    x0, y0, x1, y1 = (number_in(row, name, -MAX_FRAME_SIDE, MAX_FRAME_SIDE) for name in names)
    if x1 <= x0 or y1 <= y0:
        raise ValueError(f"the {part} box must have x1 over x0 and y1 over y0")
    return x0, y0, x1, y1


def _keypoints_at(labels: Path, row: Row) -> tuple[str, int] | None:
    if not row.get("keypoints"):
        return None
    file = str(labels.with_name(KEYPOINTS_FILE))
    return file, index_in(row, "keypoints", len(read_keypoints(file)) - 1)
