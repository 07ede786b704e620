"""Writes a trained sector classifier as an engine, checked on samples that it did not learn from."""

from pathlib import Path

import msgspec
import numpy as np
import onnx
import torch

from gazesdk.engines.loading import Loader
from gazesdk.engines.record import NoseCentred, Record
from gazesdk.engines.reference import EXPORT_KEY, LEAST_TOLERANCE, Precision, Target, make_note, probes
from gazesdk.errors import EngineError, InputError
from gazesdk_export.convert.fp16 import Fp16
from gazesdk_export.convert.graph import Graph, simplified, with_metadata
from gazesdk_export.convert.int8 import Int8
from gazesdk_export.convert.running import forward_of, run_each
from gazesdk_export.convert.tensorrt_rules import broken_rules
from gazesdk_export.convert.to_onnx import to_onnx
from gazesdk_export.networks.sector_net import Features, SectorNet
from gazesdk_export.training.sectors import Examples

CALIBRATION_SAMPLES = 256
MIN_AGREEMENT = 0.9  # with the float network; samples on a border between sectors may tip either way


def read_sector_engine(path: Path) -> tuple[SectorNet, Features]:
    """The network in a float engine. It trains in seconds, so its engine is the only file that is kept."""
    region = Loader().runner(path, "sectors").record.input.region
    graph = Graph(onnx.load(path, load_external_data=False))
    is_float = {node.op_type for node in graph.nodes}.isdisjoint(["Cast", "QuantizeLinear"])
    stored = [
        graph.constants[name] for node in graph.nodes if graph.is_layer(node) for name in node.input[1:]
    ]
    if is_float and isinstance(region, NoseCentred):
        network = SectorNet(region.features)
        if [values.shape for values in stored] == [values.shape for values in network.parameters()]:
            network.load_state_dict(dict(zip(network.state_dict(), map(torch.tensor, stored), strict=True)))
            return network, region.features
    raise InputError(
        f"{path} is not a float engine of gazesdk train sectors: write one with --precision fp32"
    )


def write_sector_engine(
    network: SectorNet,
    record: Record,
    examples: tuple[Examples, Examples],
    precision: Precision,
    target: Target,
    out: Path,
) -> tuple[float, float]:
    """`examples` are those trained on and those held out. Returns the share of the latter that the float
    network and the engine get right."""
    trained_on, held_out = examples
    model = trial = simplified(to_onnx(network, record))
    if precision != "fp32":
        calibration = trained_on.inputs[:: max(len(trained_on.inputs) // CALIBRATION_SAMPLES, 1)].numpy()
        reducer = Int8(model, calibration, target) if precision == "int8" else Fp16(model, calibration)
        # The first layer takes away what all faces share, and rounding would leave little of the rest.
        model, trial = reducer.convert(reducer.layers[1:]), reducer.trial(reducer.layers[1:])
    if target == "tensorrt" and (broken := broken_rules(model)):
        raise EngineError(f"TensorRT would refuse the engine: {'; '.join(broken)}")

    forward = forward_of(trial)
    expected = network(held_out.inputs).argmax(1).numpy()
    found = run_each(forward, held_out.inputs.numpy())["sectors"].argmax(1)
    if (agreement := np.mean(found == expected)) < MIN_AGREEMENT:
        raise EngineError(
            f"in {precision} the network keeps only {agreement:.0%} of its answers: use a higher --precision"
        )
    note = make_note(run_each(forward, probes(record.input)), precision, target, LEAST_TOLERANCE[precision])
    onnx.save(with_metadata(model, EXPORT_KEY, msgspec.json.encode(note).decode()), out)
    truth = held_out.sectors.numpy()
    return float(np.mean(expected == truth)), float(np.mean(found == truth))
