"""Batches of samples: shards on disk, and contact sheets to look at."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from .arrays import Array, RenderError
from .facekit import save_atomically
from .person import sample_person
from .photos import Photos
from .rig import Rig
from .window import render_window

SHARD_SIZE = 5000
# Making a person costs about as much as three samples.
SAMPLES_PER_PERSON = 10
PHOTO_SKIN_SHARE = 0.75
SHEET_COLUMNS, SHEET_ROWS = 8, 12


def samples(
    rig: Rig, photos: Photos | None, seed: int, shard: int, count: int, per_person: int = SAMPLES_PER_PERSON
) -> Iterator[dict[str, Array]]:
    """The first `count` samples of a shard. They depend on nothing but the inputs, `seed` and `shard`."""
    for start in range(0, count, per_person):
        identity = shard * SHARD_SIZE + start
        rng = np.random.default_rng([seed, identity])
        person = sample_person(rig, rng, photos if rng.random() < PHOTO_SKIN_SHARE else None)
        for _ in range(min(per_person, count - start)):
            yield {
                **render_window(rig, person, rng),
                "identity": np.asarray(identity // per_person, np.int32),
            }


def stack(batch: list[dict[str, Array]]) -> dict[str, Array]:
    return {name: np.stack([sample[name] for sample in batch]) for name in batch[0]}


def shard_path(folder: Path, shard: int) -> Path:
    return folder / f"shard_{shard:05}.npz"


def write_shard(folder: Path, rig: Rig, photos: Photos | None, seed: int, shard: int, count: int) -> None:
    """A finished one is kept."""
    path = shard_path(folder, shard)
    if not is_finished(path, count):
        folder.mkdir(parents=True, exist_ok=True)
        save_atomically(path, stack(list(samples(rig, photos, seed, shard, count))))


def is_finished(path: Path, count: int) -> bool:
    """False for the short last shard of an earlier, smaller run."""
    if not path.is_file():
        return False
    with np.load(path) as stored:
        return len(stored["identity"]) >= count


def write_sheet(path: Path, rig: Rig, photos: Photos | None, seed: int) -> None:
    """One tile per person, captioned with gaze yaw and pitch, openness and visibility."""
    if not cv2.haveImageWriter(str(path)):
        raise RenderError(f"cannot write {path}: give it an image suffix such as .png")
    tiles = []
    for sample in samples(rig, photos, seed, 0, SHEET_COLUMNS * SHEET_ROWS, per_person=1):
        tile = np.pad(sample["image"], ((0, 12), (0, 2)))
        caption = "{:+.0f} {:+.0f}  o {:.1f} {:.1f}  v {:.1f} {:.1f}".format(
            *sample["gaze"], *sample["openness"], *sample["visible"]
        )
        cv2.putText(tile, caption, (2, len(tile) - 3), cv2.FONT_HERSHEY_SIMPLEX, 0.33, 255, 1, cv2.LINE_AA)
        tiles.append(tile)
    rows = [np.hstack(tiles[start : start + SHEET_COLUMNS]) for start in range(0, len(tiles), SHEET_COLUMNS)]
    path.write_bytes(cv2.imencode(path.suffix, np.vstack(rows))[1].tobytes())
