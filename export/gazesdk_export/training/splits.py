"""Opens the data sets of a run, and holds out people to validate on."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazesdk.angles import angle_between
from gazesdk.datasets import Dataset, Names, open_dataset
from gazesdk.errors import InputError

HELD_OUT_SHARE = 0.1
VALIDATION = ("val", "validation")
UNTOUCHED = ("test", "unused")  # splits that training never reads
MAX_TURN = 60.0  # degrees


class Splits(NamedTuple):
    data: Dataset
    held_out: NDArray[np.bool_]
    notes: list[str]  # how each set was split

    @property
    def fingerprint(self) -> str:
        """For a checkpoint's settings. It stays the same when the data is moved."""
        return hashlib.sha256(self.data.angles.tobytes() + self.held_out.tobytes()).hexdigest()[:8]

    def digest_of_pictures(self) -> str:
        """By their content, since copying changes a file's time, and an edit may keep its size."""
        return digest_of(file for file, _ in groupby(sample.file for sample in self.data))


def digest_of(files: Iterable[str | Path]) -> str:
    digest = hashlib.sha256()
    for name in files:
        with Path(name).open("rb") as file:
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()[:8]


def require_faces(data: Dataset, found: NDArray[np.bool_], least: float) -> None:
    """Those who look far from the camera may well show no face, so they do not count."""
    expected = found | (angle_between(data.angles, (0, 0)) <= MAX_TURN)
    if found.sum() < least * expected.sum():
        raise InputError(
            f"a face was found in only {found.sum()} of {len(data)} pictures: if they are cut tight, give "
            "--pad or a lower --min-confidence; to train on those all the same, lower --min-found"
        )


def read_splits(
    paths: Sequence[Path], seed: int | None, layout: str | None = None, hold_out: Sequence[str] = ()
) -> Splits:
    """Held out are the people in `hold_out`; or else each set's own validation split, or a tenth of it.

    With no `seed`, no tenth is drawn, and there may be none.
    """
    parts, masks, notes = [], [], []
    for path in paths:
        data = open_dataset(path, layout)
        data = data.take(~_named(data.splits, UNTOUCHED))
        if not len(data):
            raise InputError(f"{path} holds only test samples, which are never trained on")
        mask, how = (_named(data.people, hold_out), "as named") if hold_out else _held_out(data, seed)
        parts.append(data)
        masks.append(mask)
        notes.append(f"{path}: {len(data)} samples, of which {mask.sum()} are held out {how}")
    known = {person for data in parts for person in data.people.groups()}
    if unknown := [person for person in hold_out if person not in known]:
        raise InputError(f"the data has no person {unknown[0]!r}: it has {', '.join(sorted(known)[:5])}, ...")
    held_out = np.concatenate(masks)
    if held_out.all() or (seed is not None and not held_out.any()):
        raise InputError("some samples must be trained on and some held out: give at least two people")
    return Splits(parts[0] if len(parts) == 1 else Dataset(chain(*parts)), held_out, notes)


def _named(names: Names, wanted: Sequence[str]) -> NDArray[np.bool_]:
    return np.isin(names.codes, [code for code, name in enumerate(names.names) if name in wanted])


def _held_out(data: Dataset, seed: int | None) -> tuple[NDArray[np.bool_], str]:
    mask = _named(data.splits, VALIDATION)
    if mask.any() or seed is None:
        return mask, "as the set's own validation split"
    people = data.people.groups()
    groups, how = list(people.values()), "by person"
    if list(people) == [""]:
        groups, how = data.clips(), "by clip or picture, since it names no people"
    count = min(math.ceil(HELD_OUT_SHARE * len(groups)), len(groups) - 1)
    for group in np.random.default_rng(seed).permutation(len(groups))[:count]:
        mask[groups[group]] = True
    return mask, how
