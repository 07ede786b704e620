"""Engines that carry a copy of their layers, for the core to run."""

import onnx
import pytest
from onnx import numpy_helper

from gazesdk.engines.convnet import LAYERS_KEY
from gazesdk.engines.loading import Loader, bundled_file
from gazesdk.engines.onnx import OnnxRunner
from network_runs import assert_runs_in_core


@pytest.mark.parametrize("name", ["eyes.onnx", "keypoints.onnx"])
def test_the_core_runs_the_networks_of_every_frame(name):
    assert_runs_in_core(bundled_file(name))


def saved(model, folder):
    onnx.save(model, folder / "edited.onnx")
    return Loader().runner(folder / "edited.onnx", "gaze")


def test_an_edited_graph_overrules_its_old_layers(tmp_path):
    model = onnx.load(bundled_file("eyes.onnx"))
    [bias] = (tensor for tensor in model.graph.initializer if tensor.name == "yaw.bias")
    bias.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(bias) + 0.1, bias.name))
    assert isinstance(saved(model, tmp_path), OnnxRunner)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"version":1', '"version":2'),
        ('"trunk"', "trunk"),
        ('"shape":[16,', '"shape":[17,'),
        ('"stride":2', '"stride":0'),
        ('"stride":2', f'"stride":{2**40}'),
        ('"exp"', '"none"'),
        ('"gated"', '"relu"'),
    ],
)
def test_layers_that_are_damaged_or_newer_are_passed_over(tmp_path, old, new):
    model = onnx.load(bundled_file("eyes.onnx"))
    [entry] = (entry for entry in model.metadata_props if entry.key == LAYERS_KEY)
    assert old in entry.value
    entry.value = entry.value.replace(old, new, 1)
    assert isinstance(saved(model, tmp_path), OnnxRunner)
