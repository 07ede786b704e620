"""Exports a PyTorch module, or the network in a checkpoint."""

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from gazesdk import arrays
from gazesdk.engines.onnx import one_line
from gazesdk.engines.record import Record
from gazesdk.engines.reference import probes
from gazesdk.errors import EngineError, InputError
from gazesdk_export.convert.checkpoints import recognise
from gazesdk_export.convert.description import Description, shown_by, upstream_description
from gazesdk_export.convert.files import load_checkpoint, load_program, program_in
from gazesdk_export.convert.foreign import Foreign, convert_foreign
from gazesdk_export.convert.pipeline import Original, Settings, make_engine
from gazesdk_export.convert.report import Report
from gazesdk_export.convert.running import Outputs
from gazesdk_export.convert.to_onnx import to_onnx, traced
from gazesdk_export.convert.trained import trained_network
from gazesdk_export.networks.binned import BinnedGazeNet


def export(
    module: nn.Module | torch.export.ExportedProgram,
    out: str | os.PathLike[str],
    description: Description | Record,
    settings: Settings | None = None,
) -> Report:
    """Write a verified engine for any module that takes NCHW pictures. The module is left as it is.

    Args:
        module: returns two rows of bins, two angles or a vector, alone or in a sequence or a dict.
        out: a `.onnx` file, or a `.engine` file on a machine with TensorRT.
        description: the module's input and output; or a whole record, whose tensors it returns in order.
            With a record of several frames, it also takes the past.
        settings: the precision, target, images and budget; float for the CPU without it.
    """
    if isinstance(module, torch.export.ExportedProgram):
        module = module.module()
    if not isinstance(module, nn.Module):
        raise InputError(f"module must be a torch.nn.Module, not {type(module).__name__}")
    if not isinstance(description, Description | Record):
        raise InputError(f"description must be a Description, not {type(description).__name__}")
    settings = settings or Settings()
    settings.validate(Path(out), [])
    module = copy.deepcopy(module).cpu().float()
    with suppress(NotImplementedError):  # a torch.export program's mode was fixed when it was made
        module.eval()
    if isinstance(description, Record):
        return _export(module, description, Path(out), settings)
    return convert_foreign(
        _foreign(module, type(module).__name__), description, description, Path(out), settings
    )


def export_checkpoint(
    checkpoint: str | os.PathLike[str],
    out: str | os.PathLike[str],
    description: Description | None = None,
    settings: Settings | None = None,
    *,
    trust_code: bool = False,
    prefix: str | None = None,
) -> Report:
    """What `gazesdk export` does.

    Args:
        trust_code: open a TorchScript or torch.export file, or a checkpoint that holds more than weights.
        prefix: that of the network's keys, in a file that holds several networks.
    """
    path, given, settings = Path(checkpoint), description or Description(), settings or Settings()
    settings.validate(Path(out), [path])
    if kind := program_in(path):
        module, shapes = load_program(path, trust_code)
        settings.console.print(f"{path} is {kind}")
        assumed = given.over(shown_by(shapes[0])) if shapes and len(shapes[0]) == 4 else given
        return convert_foreign(
            _foreign(module, path.name), given, assumed, Path(out), settings, assumed.stated()
        )
    loaded = load_checkpoint(path, trust_code)
    name, module, heads, record, preset = trained_network(path, loaded) or recognise(path, loaded, prefix)
    settings.console.print(f"{path} is {name}")
    if record:
        if given.stated():
            flags = ", ".join(f"--{field.replace('_', '-')}" for field in given.stated())
            raise InputError(f"{path} is gazesdk's own network, which describes itself: leave out {flags}")
        return _export(module.eval(), record, Path(out), settings)
    if isinstance(module, BinnedGazeNet):
        assumed = upstream_description(given, module.bins)
    else:
        assumed = replace(given, preset=given.preset or preset)
    return convert_foreign(
        _foreign(module.eval(), f"{name}, {path.name}", heads), given, assumed, Path(out), settings
    )


def _export(module: nn.Module, record: Record, out: Path, settings: Settings) -> Report:
    spec = record.input

    @torch.no_grad()
    def run(batch: arrays.Tensor, past: arrays.Tensor | None = None) -> list[arrays.Tensor]:
        earlier = torch.zeros(1, *spec.past_shape) if past is None else torch.from_numpy(past)
        returned = module(torch.tensor(batch), *[earlier] * (spec.frames > 1))
        return [tensor.numpy() for tensor in _named(returned).values()]

    def forward(batch: arrays.Tensor, past: arrays.Tensor | None = None) -> Outputs:
        return dict(zip(record.output_shapes, run(batch, past), strict=True))

    try:
        found = [tensor.shape[1:] for tensor in run(probes(spec, 1))]
    except Exception as error:  # the module's own code runs here
        raise InputError(
            f"the module fails on an input of {[1, *spec.shape]}: {one_line(error)[:300]}"
        ) from error
    if found != list(record.output_shapes.values()):
        raise InputError(f"the module returns the shapes {found}, but its record says {record.output_shapes}")
    with _writing():
        model = to_onnx(module, record)
    return make_engine(Original("PyTorch", _size_of(module), forward, "1"), model, record, out, settings)


def _foreign(module: nn.Module, origin: str, heads: Sequence[str] = ()) -> Foreign:
    """`heads` names its outputs."""

    @torch.no_grad()
    def run(inputs: Sequence[arrays.Tensor]) -> Outputs:
        returned = _named(module(*map(torch.tensor, inputs)), heads)
        return {name: tensor.numpy() for name, tensor in returned.items()}

    def graph(inputs: Sequence[arrays.Tensor], names: Sequence[str]) -> onnx.ModelProto:
        examples = {f"input/{number}": torch.tensor(tensor) for number, tensor in enumerate(inputs)}
        with _writing():
            return traced(_Picking(module, heads, names), examples, [f"output/{name}" for name in names])

    return Foreign("PyTorch", origin, _size_of(module), run, graph)


class _Picking(nn.Module):
    """Returns only the named outputs, so that the layers behind the others are left out of the graph."""

    def __init__(self, module: nn.Module, heads: Sequence[str], names: Sequence[str]) -> None:
        super().__init__()
        self.module, self._heads, self._names, self.training = module, heads, names, False

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        returned = _named(self.module(*inputs), self._heads)
        return tuple(returned[name] for name in self._names)

    def train(self, mode: bool = True) -> "_Picking":
        """The exporter sets the mode, which a torch.export program refuses."""
        return self


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the module's own code runs here
        raise EngineError(f"PyTorch cannot write the module as ONNX: {one_line(error)[:300]}") from error


def _size_of(module: nn.Module) -> int:
    return sum(tensor.nbytes for tensor in module.state_dict().values())


def _named(returned: Any, heads: Sequence[str] = ()) -> dict[str, Tensor]:
    """Every tensor, by its key or its number. Those within a part are named as in 1.gaze."""
    tensors = dict(_tensors_in([returned] if isinstance(returned, Tensor) else returned, ""))
    if not tensors:
        raise InputError("the module must return a tensor, or a sequence or dict of tensors")
    return dict(zip(heads, tensors.values(), strict=True)) if heads else tensors


def _tensors_in(value: Any, name: str) -> Iterator[tuple[str, Tensor]]:
    if isinstance(value, tuple | list):
        value = dict(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    if isinstance(value, Mapping):
        for key, part in value.items():
            yield from _tensors_in(part, f"{name}.{key}" if name else str(key))
    elif isinstance(value, Tensor):
        yield name, value
