"""What the runs of the papers' networks share: their first weights, their settings and their last steps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from gazesdk.engines.record import Record, Weights, decode_record, encode_record
from gazesdk.errors import InputError
from gazesdk_export.convert.checkpoints import State, differences, summary, weights_in
from gazesdk_export.convert.files import load_checkpoint
from gazesdk_export.convert.from_torch import export
from gazesdk_export.convert.trained import trained_network
from gazesdk_export.data.found_faces import Search
from gazesdk_export.networks.imagenet import imagenet_file, start_from
from gazesdk_export.networks.resnet import ResNet
from gazesdk_export.training.checkpoint import write_checkpoint
from gazesdk_export.training.loop import Run
from gazesdk_export.training.splits import Splits, digest_of, require_faces

SIGMA_SHARE = 0.68


class Parent(NamedTuple):
    """An earlier run's checkpoint, to start from."""

    path: Path
    settings: Mapping[str, Any]
    record: Record
    state: State

    @classmethod
    def read(cls, path: Path, network: str) -> "Parent":
        if path.suffix.lower() in (".onnx", ".engine"):
            raise InputError(f"--start-from takes the .pt file that training wrote, and {path} is an engine")
        loaded = load_checkpoint(path)
        if trained_network(path, loaded) is None or loaded["about"]["network"] != network:
            raise InputError(f"{path} is not a checkpoint of gazesdk train {network}")
        record = decode_record(loaded["about"]["record"], str(path))
        return cls(path, loaded["settings"], record, weights_in(loaded))


@dataclass(frozen=True)
class Job:
    splits: Splits
    search: Search
    run: Run
    out: Path
    terms: Weights
    min_found: float
    parent: Parent | None = None
    backbone: Path | None = None  # a plain ResNet's weights, in place of the preset's

    def start(self, model: nn.Module, record: Record, imagenet_depth: int | None) -> str:
        """Loads the first weights, and names them."""
        if parent := self.parent:
            if differences(parent.state, model) or parent.record.input != record.input:
                detail = (
                    summary(parent.state, model) if differences(parent.state, model) else "its crop differs"
                )
                raise InputError(f"{parent.path} is not the network of these options: {detail}")
            model.load_state_dict(parent.state, strict=False)  # all but the unused counters were compared
            return f"{parent.path.name} ({digest_of([parent.path])})"
        if self.run.team.leads and (self.backbone or imagenet_depth):  # the others take its weights
            assert isinstance(model.backbone, ResNet)
            start_from(model.backbone, self.backbone or imagenet_file(imagenet_depth or 0))
        return self.backbone.name if self.backbone else "ImageNet" if imagenet_depth else "random"

    def parted(self, usable: NDArray[np.bool_], left_out: str) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """The samples to learn from, and those to validate on."""
        learnt, held_out = usable & ~self.splits.held_out, usable & self.splits.held_out
        if not (learnt.any() and held_out.any()):
            raise InputError(
                f"no samples are left to {'validate' if learnt.any() else 'train'} on: {left_out}"
            )
        self.run.say(f"Training on {learnt.sum()} samples and validating on {held_out.sum()}; {left_out}")
        return learnt, held_out

    def require_faces(self, found: NDArray[np.bool_]) -> None:
        require_faces(self.splits.data, found, self.min_found)

    def run_of(self, network: str, arguments: Mapping[str, object], record: Record, **more: object) -> Run:
        """`arguments` rebuild the network. With `more`, they decide what is learnt."""
        settings = {**self.run.settings, **arguments, **more, "data": self.splits.fingerprint}
        settings |= {"pictures": self.splits.digest_of_pictures(), "framing": repr(self.search.framing)}
        about = {"network": network, "arguments": arguments, "record": encode_record(record)}
        return replace(self.run, settings=settings, about=about)

    def finish(self, engine: nn.Module, record: Record) -> None:
        run = self.run
        saved = torch.load(run.checkpoint, "cpu", weights_only=True)
        saved["about"]["record"] = encode_record(record)  # so that an export keeps the sigmas
        write_checkpoint(run.checkpoint, saved)
        export(engine, self.out, record)
        run.say(f"Wrote {self.out} and {run.curves}. To quantise it, give {run.checkpoint} to gazesdk export")
