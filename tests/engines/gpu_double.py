"""Strict stand-ins for `tensorrt` (8.6, 10 and 11) and `pycuda.driver`, which run the graph on ONNX Runtime.

Names, argument types and ways of failing follow NVIDIA's Python bindings and pycuda's. Work on a stream
happens only when it is synchronised, so a result that is read too early is wrong here too.
"""

import enum
import itertools
import sys
import threading
import weakref
from functools import lru_cache
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime

from gazesdk_export.convert.tensorrt_rules import broken_rules

VERSIONS = ("8.6.2", "10.3.0", "11.0.0.114")
FLOAT16 = onnx.TensorProto.FLOAT16


class CudaError(Exception):
    pass


@lru_cache(16)
def session_for(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options)


class Machine:
    """One GPU. `faults` lists misuse that the real libraries only log; `distort` spoils a plan's outputs."""

    def __init__(self, monkeypatch, version, gpu="Orin", gpus=1):
        self.version, self.major, self.gpu, self.gpus = version, int(version.split(".")[0]), gpu, gpus
        self.faults, self.batches, self.builds, self.distort = [], [], [], lambda tensor: tensor
        self.allocations, self.pushes = 0, 0
        self.has_plugins = False  # the registry lasts as long as a process, for which each Machine stands
        self.memory, self.streams = weakref.WeakValueDictionary(), weakref.WeakValueDictionary()
        self.handles, self.thread = itertools.count(0x1000, 0x1000), threading.local()
        self.driver, self.tensorrt = make_driver(self), make_tensorrt(self)
        monkeypatch.setitem(sys.modules, "pycuda", SimpleNamespace(driver=self.driver))
        monkeypatch.setitem(sys.modules, "pycuda.driver", self.driver)
        monkeypatch.setitem(sys.modules, "tensorrt", self.tensorrt)

    @property
    def stack(self):
        return vars(self.thread).setdefault("stack", [])

    def need_context(self):
        if not self.stack:
            raise CudaError("invalid device context - no currently active context?")

    def freed(self, what):
        if not self.stack:
            self.faults.append(f"{what} was freed with no current context")


def make_driver(machine):
    started = []

    class Context:
        def push(self):
            machine.stack.append(self)
            machine.pushes += 1

        @staticmethod
        def pop():
            machine.need_context()
            machine.stack.pop()
            machine.pushes -= 1

    class Device:
        def __init__(self, ordinal):
            if not started or ordinal >= machine.gpus:
                raise CudaError("cuDeviceGet failed: invalid device ordinal")

        def name(self):
            return machine.gpu

        def compute_capability(self):
            return 8, 7

        def retain_primary_context(self):
            return Context()

    class Resource:
        def __init__(self):
            machine.need_context()
            machine.allocations += 1
            self._handle = next(machine.handles)

        def __del__(self):
            machine.freed(type(self).__name__)

    class Stream(Resource):
        def __init__(self):
            super().__init__()
            self.handle, self.queue = self._handle, []
            machine.streams[self.handle] = self

        def synchronize(self):
            machine.need_context()
            while self.queue:
                self.queue.pop(0)()

    class Allocation(Resource):
        def __init__(self, size):
            super().__init__()
            self.data = np.full(size, 0xFF, np.uint8)  # NaN as floats
            machine.memory[self._handle] = self

        def __int__(self):
            return self._handle

    class Pinned(Resource):
        def __init__(self, shape, dtype):
            super().__init__()
            self._array = np.full(shape, np.nan, dtype)
            self.__array_interface__ = self._array.__array_interface__

    def bytes_of(host, device):
        machine.need_context()
        owner = host
        while isinstance(owner, np.ndarray):
            owner = owner.base
        assert isinstance(owner, Pinned) and host.flags.c_contiguous, "needs contiguous pinned memory"
        if host.nbytes > device.data.size:
            raise CudaError("cuMemcpy failed: invalid argument")
        return host.reshape(-1).view(np.uint8), device.data[: host.nbytes]

    def memcpy_htod_async(dest, src, stream):
        host, device = bytes_of(src, dest)
        stream.queue.append(lambda: np.copyto(device, host))

    def memcpy_dtoh_async(dest, src, stream):
        host, device = bytes_of(dest, src)
        stream.queue.append(lambda: np.copyto(host, device))

    def init():
        if not machine.gpus:
            raise CudaError("cuInit failed: no CUDA-capable device is detected")
        started.append(True)

    return SimpleNamespace(
        Error=CudaError,
        init=init,
        Device=Device,
        Stream=Stream,
        mem_alloc=Allocation,
        pagelocked_empty=lambda shape, dtype: np.asarray(Pinned(shape, dtype)),
        memcpy_htod_async=memcpy_htod_async,
        memcpy_dtoh_async=memcpy_dtoh_async,
    )


def make_tensorrt(machine):
    major = machine.major
    kinds = {
        8: {"EXPLICIT_BATCH": 0},
        10: {"EXPLICIT_BATCH": 0, "STRONGLY_TYPED": 1},
        11: {"STRONGLY_TYPED": 0},
    }
    flags = enum.Enum("BuilderFlag", ["TF32"] if major == 11 else ["FP16", "INT8", "TF32"])
    parser_flags = enum.Enum("OnnxParserFlag", ["NATIVE_INSTANCENORM"])
    modes = enum.Enum("TensorIOMode", ["NONE", "INPUT", "OUTPUT"])
    stamp = f"{machine.version} {machine.gpu} ".encode()

    class Logger:
        Severity = enum.Enum("Severity", ["INTERNAL_ERROR", "ERROR", "WARNING"])

        def __init__(self, min_severity):
            assert isinstance(min_severity, Logger.Severity)

    class Network:
        def __init__(self, bits):
            self.bits, self.model, self.plugins = bits, None, False

        def get_input(self, index):
            value = self.model.graph.input[index]
            return SimpleNamespace(
                name=value.name, shape=[d.dim_value or -1 for d in value.type.tensor_type.shape.dim]
            )

        @property
        def num_outputs(self):
            return len(self.model.graph.output)

        def get_output(self, index):
            return SimpleNamespace(name=self.model.graph.output[index].name)

        def unmark_output(self, tensor):
            outputs = self.model.graph.output
            del outputs[[value.name for value in outputs].index(tensor.name)]

    class Parser:
        def __init__(self, network, logger):
            self._network, self._errors, self.num_errors = network, [], 0
            self._flags = set() if major == 8 else {parser_flags.NATIVE_INSTANCENORM}
            self.set_flag = self._flags.add

        def parse(self, model):
            self._network.model = onnx.load_from_string(bytes(memoryview(model)))
            self._errors = broken_rules(self._network.model)
            machine.has_plugins = True
            is_native = parser_flags.NATIVE_INSTANCENORM in self._flags
            plugins = {"RoiAlign"} if is_native else {"RoiAlign", "InstanceNormalization"}
            self._network.plugins = any(node.op_type in plugins for node in self._network.model.graph.node)
            if major == 8 and not self._network.bits & 1:
                self._errors.append("the parser only supports networks with an explicit batch dimension")
            self.num_errors = len(self._errors)
            return not self._errors

        def get_error(self, index):
            return SimpleNamespace(desc=lambda: self._errors[index])

    class Config:
        __slots__ = ("clear_flag", "flags", "profile", "set_flag")

        def __init__(self):
            self.flags, self.profile = {flags.TF32}, None
            self.set_flag, self.clear_flag = self.flags.add, self.flags.discard

        def add_optimization_profile(self, profile):
            self.profile = profile

    class Profile:
        def __init__(self):
            self.most = {}

        def set_shape(self, input, min, opt, max):
            if not (np.less_equal(min, opt).all() and np.less_equal(opt, max).all()):
                raise RuntimeError("inconsistent shapes")
            self.most[input] = list(max)

    class Builder:
        def __init__(self, logger):
            machine.need_context()
            self.create_builder_config, self.create_optimization_profile = Config, Profile
            self.create_network = lambda flags=0: Network(flags)

        def build_serialized_network(self, network, config):
            machine.need_context()
            model, image, wanted = network.model, network.get_input(0), {flag.name for flag in config.flags}
            is_typed = major == 11 or (major == 10 and network.bits & 2)
            is_quantised = any(node.op_type == "QuantizeLinear" for node in model.graph.node)
            if (is_typed and wanted & {"FP16", "INT8"}) or (
                is_quantised and not is_typed and "INT8" not in wanted
            ):
                return None
            if (
                not is_typed
                and "FP16" not in wanted
                and any(t.data_type == FLOAT16 for t in model.graph.initializer)
            ):
                machine.faults.append("an FP16 graph was built to run in FP32")
            most, profile = image.shape, config.profile
            if -1 in image.shape:
                inputs = map(network.get_input, range(len(model.graph.input)))
                if not profile or any(profile.most.get(one.name, [])[1:] != one.shape[1:] for one in inputs):
                    return None
                most = profile.most[image.name]
            machine.builds.append(wanted)
            return memoryview(stamp + bytes([network.plugins, most[0]]) + model.SerializeToString())

    class Engine:
        def __init__(self, plan):
            self.most, self.session = plan[0], session_for(plan[1:])
            self.names = [value.name for value in (*self.session.get_inputs(), *self.session.get_outputs())]
            self.inputs = {value.name: value.shape for value in self.session.get_inputs()}
            self.num_io_tensors, self.get_tensor_name = len(self.names), self.names.__getitem__

        def get_tensor_mode(self, name):
            return modes.INPUT if name in self.inputs else modes.OUTPUT

        def create_execution_context(self):
            machine.need_context()
            return Execution(self)

        def __del__(self):
            machine.freed("an engine")

    class Execution:
        def __init__(self, engine):
            self._engine, self._shapes, self._addresses = engine, {}, {}

        def set_input_shape(self, name, shape):
            inputs = self._engine.inputs
            fits = (
                name in inputs and 1 <= shape[0] <= self._engine.most and list(shape[1:]) == inputs[name][1:]
            )
            if fits:
                self._shapes[name] = tuple(shape)
            return fits

        def set_tensor_address(self, name, memory):
            if not isinstance(memory, int):
                raise TypeError("set_tensor_address(): incompatible function arguments")
            self._addresses[name] = memory
            return name in self._engine.names

        def execute_async_v3(self, stream_handle):
            engine, shapes = self._engine, dict(self._shapes)
            memories = [machine.memory.get(self._addresses.get(name)) for name in engine.names]
            if not machine.stack or shapes.keys() != engine.inputs.keys() or None in memories:
                return False

            def work():
                fed = {
                    name: memory.data.view(np.float32)[: np.prod(shapes[name])].reshape(shapes[name])
                    for name, memory in zip(engine.inputs, memories, strict=False)
                }
                for memory, tensor in zip(memories[len(fed) :], engine.session.run(None, fed), strict=True):
                    memory.data.view(np.float32)[: tensor.size] = machine.distort(tensor).ravel()

            machine.batches.append(shapes[engine.names[0]][0])
            machine.streams[stream_handle].queue.append(work)
            return True

        def __del__(self):
            machine.freed("an execution context")

    class Runtime:
        def __init__(self, logger):
            machine.need_context()

        def deserialize_cuda_engine(self, serialized_engine):
            machine.need_context()
            plan = bytes(serialized_engine)
            if not plan.startswith(stamp) or (plan[len(stamp)] and not machine.has_plugins):
                return None
            return Engine(plan[len(stamp) + 1 :])

    def init_libnvinfer_plugins(logger, namespace):
        machine.has_plugins = True
        return True

    return SimpleNamespace(
        __version__=machine.version,
        Logger=Logger,
        Builder=Builder,
        BuilderFlag=flags,
        NetworkDefinitionCreationFlag=enum.IntEnum("NetworkDefinitionCreationFlag", kinds[major]),
        OnnxParser=Parser,
        OnnxParserFlag=parser_flags,
        init_libnvinfer_plugins=init_libnvinfer_plugins,
        Dims=list,
        Runtime=Runtime,
        TensorIOMode=modes,
    )
