"""Lets an older ONNX Runtime load on an ARM board whose power mode has turned cores off.

It counts the cores that are online, then indexes that table by the numbers of all that are present, and
aborts the process. JetPack 6 can install no release that is mended. So its library is copied into memory, and
the copy reads the list of present cores from a file that names only online ones. No file on disk is changed.
"""

import ctypes
import os
import platform
import sys
from importlib.machinery import ExtensionFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_loader
from pathlib import Path

from gazesdk.errors import EngineError

CPUS = Path("/sys/devices/system/cpu")
MODULE = "onnxruntime.capi.onnxruntime_pybind11_state"
FIRST_MENDED = (1, 28)
BOUNDS_CHECK = b"__n < this->size()"
CLOSE_ON_EXEC = 1


def hide_offline_cores() -> None:
    """Call it before `onnxruntime` is imported. It does nothing where that is safe."""
    if platform.machine() != "aarch64" or MODULE in sys.modules or not (package := find_spec("onnxruntime")):
        return
    try:
        online, present = ((CPUS / name).read_text().strip() for name in ("online", "present"))
    except OSError:
        return
    has_gap = "," in online  # which corrupts the heap of newer releases too
    if online == present or (_version() >= FIRST_MENDED and not has_gap):
        return
    try:
        [library] = Path(package.origin or "").with_name("capi").glob("onnxruntime_pybind11_state*.so")
        # The numbers must have no gaps. Threads still run on the online cores after the first gap.
        code = library.read_bytes()
        if has_gap or BOUNDS_CHECK in code:  # other builds do not abort
            _load(code, cores=online.partition(",")[0])
    except (OSError, ImportError, ValueError) as error:
        raise EngineError(
            f"this ONNX Runtime would abort, as only cores {online} of {present} are on, and its mended copy "
            f"cannot be loaded ({error}): turn all cores on with sudo nvpmodel -m 0"
        ) from error


def _version() -> tuple[int, ...]:
    from importlib.metadata import PackageNotFoundError, version  # slow to import

    try:
        return tuple(map(int, version("onnxruntime").split(".")[:2]))
    except PackageNotFoundError:  # a build under another name, such as onnxruntime-gpu
        return (0,)


def _load(code: bytes, cores: str) -> None:
    asked = os.fsencode(CPUS / "present") + b"\0"
    answered = _in_memory("cores", f"{cores}\n".encode()).encode() + b"\0"
    answered += asked[len(answered) :]  # the linker lets other strings share this one's end
    loader = ExtensionFileLoader(MODULE, _in_memory("onnxruntime", code.replace(asked, answered)))
    spec = spec_from_loader(MODULE, loader)
    assert spec
    sys.modules[MODULE] = module = module_from_spec(spec)
    loader.exec_module(module)


def _in_memory(name: str, content: bytes) -> str:
    """A path that works on a read-only or full disk, for the life of the process."""
    # conda's Pythons lack os.memfd_create.
    with open(ctypes.CDLL(None).memfd_create(name.encode(), CLOSE_ON_EXEC), "wb", closefd=False) as file:
        file.write(content)
        return f"/proc/self/fd/{file.fileno()}"
