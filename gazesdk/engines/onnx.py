"""The CPU back end, on ONNX Runtime."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnxruntime

from gazesdk.arrays import Tensor
from gazesdk.engines.record import METADATA_KEY, decode_record
from gazesdk.errors import EngineError

FATAL_ONLY = 4  # ONNX Runtime would print each error that it also raises


class OnnxRunner:
    """Runs one crop at a time: on a CPU, a batch only pushes the feature maps out of the cache."""

    def __init__(self, path: Path, threads: int) -> None:
        self._session = session = _open_session(path, threads)
        metadata = session.get_modelmeta().custom_metadata_map
        if METADATA_KEY not in metadata:
            raise EngineError(f"{path} is an ONNX file with no gazesdk engine record")
        self.record = decode_record(metadata[METADATA_KEY], str(path))
        self.inputs = np.zeros((1, *self.record.input.shape), np.float32)
        self._outputs = {
            name: np.zeros((1, *shape), np.float32) for name, shape in self.record.output_shapes.items()
        }
        self._binding = session.io_binding()
        try:
            name = session.get_inputs()[0].name
            self._binding.bind_input(name, "cpu", 0, np.float32, self.inputs.shape, self.inputs.ctypes.data)
            for name, tensor in self._outputs.items():
                self._binding.bind_output(name, "cpu", 0, np.float32, tensor.shape, tensor.ctypes.data)
            self.run(1)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise EngineError(f"{path} does not match its engine record: {_one_line(error)}") from error

    def run(self, count: int) -> Mapping[str, Tensor]:
        self._session.run_with_iobinding(self._binding)
        return self._outputs


def _open_session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = FATAL_ONLY
    options.add_free_dimension_override_by_name("batch", 1)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # spinning wastes power
    try:
        return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise EngineError(f"{path} is truncated or is not an ONNX engine: {_one_line(error)}") from error


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
