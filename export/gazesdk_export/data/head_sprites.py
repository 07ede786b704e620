"""Sets of cut-out heads on disk, and the rendered ones."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.progress import track

from gazesdk.errors import InputError
from gazesdk.files import atomic_path
from gazesdk_export.render.arrays import Array
from gazesdk_export.render.avatar_sprites import SIDE, Sprite, avatar_sprites

HELD_OUT_EVERY = 8  # of the people, by name

_ROW = np.dtype([("image", "u1", (SIDE, SIDE, 4)), ("head", "f4", (3, 3)), ("hands", "f4", (2, 3))])


class Sprites(NamedTuple):
    """`Sprite`s as columns."""

    image: Array
    head: Array
    hands: Array

    @classmethod
    def stored(cls, path: Path, sprites: Iterable[Sprite] = ()) -> "Sprites":
        """Those in the file. If there is none yet, `sprites` are written to it first."""
        if not path.exists():
            with atomic_path(path) as partial, partial.open("wb") as file:
                for sprite in track(sprites, f"Making {path.name}"):
                    file.write(np.array(tuple(sprite), _ROW).tobytes())
        rows = np.asarray(np.memmap(path, _ROW, "r"))
        return cls(*(rows[name] for name in cls._fields))

    def where(self, chosen: Array) -> "Sprites":
        return Sprites(*(column[chosen] for column in self))


def avatar_files(folder: Path, held_out: bool) -> list[Path]:
    """Each person has several outfits, and all of them fall on one side."""
    paths = sorted(folder.rglob("*.glb"))
    if not paths:
        raise InputError(f"{folder} holds no .glb files")
    people = itertools.groupby(paths, key=lambda path: path.stem.rpartition("_")[0])
    return [
        path for n, (_, own) in enumerate(people) if (n % HELD_OUT_EVERY == 3) == held_out for path in own
    ]


def rendered(paths: list[Path], each: int, seed: int, throats: bool = False) -> Iterator[Sprite]:
    for index, path in enumerate(paths):
        yield from avatar_sprites(path, each, np.random.default_rng([seed, index]), throats=throats)
