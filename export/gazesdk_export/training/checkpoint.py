"""The file from which a training run resumes."""

import io
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict, cast

import torch
from torch import Tensor

from gazesdk.errors import InputError, OutputError
from gazesdk.files import atomic_path
from gazesdk_export.training.team import Team

VERSION = 1

Figures = dict[str, float]


class Checkpoint(TypedDict):
    gazesdk_training: int  # the version
    settings: dict[str, Any]  # plain values: all that decides what is learnt
    about: dict[str, Any]  # what is needed to build the network and describe it
    step: int
    history: list[Figures]  # for each report: the step, the mean losses, and any validation
    model_state_dict: dict[str, Tensor]
    optimiser: list[dict[str, object]]


def require_writable(path: Path) -> None:
    """Asked first, so that a folder that cannot be written costs no time."""
    if path.is_dir():
        raise OutputError(f"cannot write {path}: it is a folder")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    with atomic_path(path) as partial:
        try:
            torch.save(checkpoint, partial)
        except RuntimeError as error:  # how PyTorch reports a full disk
            raise OutputError(f"cannot write {path}: is the disk full?") from error


def resumable(path: Path, settings: Mapping[str, object], team: Team) -> Checkpoint | None:
    """The leader's checkpoint, if it has one: the other machines need not see its disk."""
    content = team.first_given(path.read_bytes() if team.leads and path.is_file() else b"")
    if not content:
        return None
    advice = "remove it or name another checkpoint to start afresh"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # PyTorch warns about a file before it refuses it
            saved = torch.load(io.BytesIO(content), "cpu", weights_only=True)
    except Exception as error:  # a damaged file can raise anything
        raise InputError(f"{path} is damaged, or holds more than plain values: {advice}") from error
    if not isinstance(saved, dict) or "gazesdk_training" not in saved:
        raise InputError(f"{path} is not a checkpoint of gazesdk train: {advice}")
    if saved["gazesdk_training"] != VERSION:
        raise InputError(
            f"{path} is a checkpoint of version {saved['gazesdk_training']}, and this gazesdk reads "
            f"version {VERSION}: {advice}"
        )
    # A run may be given more steps, or move to a device with another precision. An earlier release's
    # checkpoint may state other settings.
    free = {"mixed", "steps"} if cast(int, settings["steps"]) >= saved["step"] else {"mixed"}
    changes = [
        f"{name} was {before} and is now {settings[name]}"
        for name, before in saved["settings"].items()
        if name not in free and before != settings.get(name, before)
    ]
    if changes:
        raise InputError(f"{path} belongs to other settings ({'; '.join(changes)}): {advice}")
    return cast(Checkpoint, saved)
