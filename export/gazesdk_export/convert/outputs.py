"""Picks the gaze out of a model's outputs, which may also hold such things as landmarks or a blink."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gazesdk.errors import InputError
from gazesdk_export.convert.description import Description


class Pick(NamedTuple):
    """Some values of one output, counted without the batch axis."""

    name: str
    values: range


def gaze_picks(known: Description, sizes: Mapping[str, int]) -> list[Pick]:
    """Those that `gaze_output` names. Without it, the only ones that fit by their names or their sizes."""
    listed = ", ".join(f"{name} of {size}" for name, size in sizes.items())
    if known.gaze_output is not None:
        return [_named(text.strip(), sizes, listed) for text in known.gaze_output.split(",")]

    def fits(names: list[str]) -> bool:
        return _fits(known, [sizes[name] for name in names])

    by_name = [[name for name in sizes if re.search(words, name, re.I)] for words in ("gaze", "yaw|pitch")]
    by_size = [[name for name in sizes if sizes[name] == size] for size in set(sizes.values())]
    sole = list(filter(fits, by_size)) if known.output else []
    names = next(filter(fits, [*by_name, list(sizes), *sole * (len(sole) == 1)]), None)
    if names is None and len(sizes) > 1:
        raise InputError(
            f"the model's outputs are {listed}: check --output, or name the gaze's with --gaze-output"
        )
    return [Pick(name, range(sizes[name])) for name in names or sizes]  # `record_of` says how one misfits


def _fits(known: Description, sizes: list[int]) -> bool:
    kinds = {(2,): "angles", (1, 1): "angles", (3,): "vector", (1, 1, 1): "vector"}
    kind = "bins" if len(sizes) == 2 and min(sizes) > 1 and max(sizes) > 3 else kinds.get(tuple(sizes))
    wanted = {None: kind, "degrees": "angles", "radians": "angles"}.get(known.output, known.output)
    return kind is not None and kind == wanted


def _named(text: str, sizes: Mapping[str, int], listed: str) -> Pick:
    """A name or a number from 0, and perhaps a slice: gaze, 1, or 0[4:6]."""
    parts = re.fullmatch(r"(.*)\[(\d{1,9}):(\d{1,9})\]", text)
    name = parts[1] if parts else text
    name = name if name in sizes else {str(index): each for index, each in enumerate(sizes)}.get(name, "")
    values = range(int(parts[2]), int(parts[3])) if parts else range(sizes.get(name, 0))
    if not values or values.stop > sizes.get(name, 0):
        raise InputError(f"--gaze-output {text!r} is not among the model's outputs, which are {listed}")
    return Pick(name, values)
