"""Opens PyTorch's kinds of file. One that can hold code is opened only when the user says so."""

import pickle
import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any

import safetensors.torch
import torch
from torch import nn

from gazesdk.engines.onnx import one_line
from gazesdk.engines.plan import require_file
from gazesdk.errors import GazeError, InputError

TORCHSCRIPT, EXPORTED = "a TorchScript module", "a torch.export program"
# A file that each of those archives holds. torch.export changed its layout in PyTorch 2.8.
MARKS = {
    "constants.pkl": TORCHSCRIPT,
    "archive_format": EXPORTED,
    "serialized_exported_program.json": EXPORTED,
}
SAVE_WEIGHTS = "save the model with torch.save(model.state_dict(), ...)"


def program_in(path: Path) -> str | None:
    """Which kind of program the file is, if it is one."""
    require_file(path, "checkpoint")
    try:
        with zipfile.ZipFile(path) as archive:
            names = {PurePosixPath(name).name for name in archive.namelist()}
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        return None
    return next((kind for mark, kind in MARKS.items() if mark in names), None)


def load_program(path: Path, trust_code: bool) -> tuple[nn.Module, list[tuple[int, ...]]]:
    """The module, and its inputs' shapes if the file states them; 0 stands for a side that is free."""
    kind = program_in(path)
    if not trust_code:
        raise InputError(f"{path} is {kind}, which can hold code: if you trust its source, give --trust-code")
    with _reading(f"{path} is {kind} that PyTorch {torch.__version__} cannot load"), path.open("rb") as file:
        if kind == TORCHSCRIPT:
            return torch.jit.load(file, "cpu").float().eval(), []  # type: ignore[no-untyped-call]
        program = torch.export.load(file)
        inputs = [node for node in program.graph.nodes if node.name in program.graph_signature.user_inputs]
        shapes = [
            tuple(side if isinstance(side, int) else 0 for side in node.meta["val"].shape) for node in inputs
        ]
        return program.module().cpu(), shapes


def load_checkpoint(path: Path, trust_code: bool = False) -> Mapping[str, Any]:
    """Tensors and plain values. With `trust_code`, other objects are passed over: none is ever built."""
    if kind := program_in(path):
        raise InputError(f"{path} is {kind}, where a state dict was expected")
    if path.suffix.lower() == ".onnx":
        raise InputError(f"{path} is an ONNX file, not a checkpoint: use gazesdk import")
    with _reading(f"{path} is {'' if zipfile.is_zipfile(path) else 'truncated or is '}not a checkpoint"):
        loaded = safetensors.torch.load_file(path) if _is_safetensors(path) else _unpickled(path, trust_code)
    if isinstance(loaded, _Skipped):
        raise InputError(f"{path} is a pickled object, and gazesdk never loads code from one: {SAVE_WEIGHTS}")
    if not isinstance(loaded, Mapping):
        raise InputError(f"{path} holds a {type(loaded).__name__}, where a state dict was expected")
    return loaded


def _is_safetensors(path: Path) -> bool:
    """It starts with the length of a JSON header, whatever it is called."""
    with path.open("rb") as file:
        return file.read(10)[7:] == b'\0{"'


def _unpickled(path: Path, trust_code: bool) -> object:
    try:
        return torch.load(path, "cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        if not trust_code:
            raise InputError(
                f"{path} is not a file of plain weights, and gazesdk never loads code from a checkpoint: "
                f"{SAVE_WEIGHTS}, or give gazesdk export --trust-code to read its tensors alone"
            ) from error
    reader = SimpleNamespace(
        __name__=__name__, Unpickler=_TensorsOnly, load=lambda file, **_: _TensorsOnly(file).load()
    )
    return torch.load(path, "cpu", reader, weights_only=False)


class _Skipped(dict[object, object]):
    """Stands for any class or function, and takes whatever a pickle does to it."""

    def __init__(self, *_: object, **__: object) -> None: ...

    def __setstate__(self, _: object) -> None: ...

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)

    def __call__(self, *_: object) -> "_Skipped":
        return self

    append = extend = add = __call__


class _TensorsOnly(pickle.Unpickler):
    """Training frameworks store their settings beside the weights, in classes that may not be installed."""

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch._utils" and name in ("_rebuild_tensor_v2", "_rebuild_parameter"):
            return getattr(torch._utils, name)
        return OrderedDict if (module, name) == ("collections", "OrderedDict") else _Skipped


@contextmanager
def _reading(failure: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # PyTorch warns about a file before it refuses it
            yield
    except GazeError:
        raise
    except Exception as error:  # a damaged file can raise anything in any of the readers
        raise InputError(f"{failure}: {one_line(error)[:200]}") from error
