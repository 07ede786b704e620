"""The GPU back end. Its calls, on named tensors, are the same in TensorRT 8.6, 10 and 11."""

import shlex
from collections.abc import Mapping

import numpy as np

from gazesdk.arrays import Tensor
from gazesdk.engines.cuda import Gpu, tensorrt_logger
from gazesdk.engines.plan import Plan
from gazesdk.engines.record import PAST
from gazesdk.errors import EngineError


class TensorRTRunner:
    """Runs a batch of crops through pinned buffers that are made once."""

    def __init__(self, plan: Plan, gpu: Gpu, name: str) -> None:
        self._gpu, self._name = gpu, name
        self.record = plan.record
        self._count = 0  # the batch that the execution context is set for
        rebuild = f"rebuild it here with gazesdk build {shlex.quote(plan.source)}"
        if (plan.gpu, plan.tensorrt) != (gpu.name, gpu.tensorrt_version):
            raise EngineError(
                f"{name} was built for {plan.gpu} with TensorRT {plan.tensorrt}, and this is {gpu.name} with "
                f"TensorRT {gpu.tensorrt_version}: {rebuild}"
            )
        with gpu.active():
            self._load(plan, rebuild)
            self._allocate(plan.max_batch)

    def run(self, count: int) -> None:
        driver, stream = self._gpu.driver, self._gpu.stream
        with self._gpu.active():
            if count != self._count:
                for name, tensor in self._fed.items():
                    shape = (count, *tensor.shape[1:])
                    self._require(self._context.set_input_shape(name, shape), f"take the shape {shape}")
                self._count = count
            for name, tensor in self._fed.items():
                driver.memcpy_htod_async(self._on_device[name], tensor[:count], stream)
            self._require(self._context.execute_async_v3(stream.handle), "run")
            for name, tensor in self.outputs.items():
                driver.memcpy_dtoh_async(tensor[:count], self._on_device[name], stream)
            stream.synchronize()

    def _load(self, plan: Plan, rebuild: str) -> None:
        import tensorrt

        # Some layers become plugins. A process that has parsed no graph knows none of them.
        tensorrt.init_libnvinfer_plugins(tensorrt_logger(), "")
        self._runtime = tensorrt.Runtime(tensorrt_logger())
        self._engine = self._runtime.deserialize_cuda_engine(plan.serialized)
        self._require(self._engine is not None, f"load its plan: {rebuild}")
        self._context = self._engine.create_execution_context()
        self._require(self._context is not None, "get GPU memory")
        names = [self._engine.get_tensor_name(index) for index in range(self._engine.num_io_tensors)]
        inputs = [n for n in names if self._engine.get_tensor_mode(n) == tensorrt.TensorIOMode.INPUT]
        self._input = next(name for name in inputs if name != PAST)

    def _allocate(self, max_batch: int) -> None:
        driver = self._gpu.driver
        fed = dict(zip((self._input, PAST), self.record.input_shapes, strict=False))
        shapes = fed | self.record.output_shapes
        pinned = {
            name: driver.pagelocked_empty((max_batch, *shape), np.float32) for name, shape in shapes.items()
        }
        self._on_device = {name: driver.mem_alloc(tensor.nbytes) for name, tensor in pinned.items()}
        for name, memory in self._on_device.items():
            self._require(self._context.set_tensor_address(name, int(memory)), f"bind the tensor {name}")
        self._fed: dict[str, Tensor] = {name: pinned.pop(name) for name in fed}
        self.inputs = self._fed[self._input]
        self.past = self._fed.get(PAST, np.empty((max_batch, 0, 0), np.float32))
        self.outputs: Mapping[str, Tensor] = pinned

    def _require(self, succeeded: bool, action: str) -> None:
        """TensorRT reports a failure by its return value, and gives the reason in its log."""
        if not succeeded:
            raise EngineError(f"with {self._name}, TensorRT could not {action}")

    def __del__(self) -> None:
        # Last made, first freed, and with the context current: any thread may drop the last reference.
        with self._gpu.active():
            while vars(self):
                vars(self).popitem()
