"""Reads a checkpoint's weights, and finds the network that they belong to from their names and shapes."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from gazesdk.engines.record import Record
from gazesdk.errors import InputError
from gazesdk_export.convert.files import load_checkpoint
from gazesdk_export.networks import eye_net, mobileone, resnet
from gazesdk_export.networks.binned import Backbone, BinnedGazeNet
from gazesdk_export.networks.bundled_engines import BandEngine
from gazesdk_export.networks.mobilenet import MobileNetV2
from gazesdk_export.networks.regression import EyeAndPose, PooledResNet, SpatialWeights

# In the order in which each project's network returns them.
HEADS = {"L2CS-Net": ("fc_yaw_gaze", "fc_pitch_gaze"), "MobileGaze": ("fc_yaw", "fc_pitch")}
# Each known network's last layer, the most telling first. What comes before its name is a prefix.
LAST_LAYERS = ("fc_yaw_gaze", "fc_yaw", "gaze_head", "gaze_fc.0", "fc")
WRAPPERS = (
    "model_state_dict",
    "state_dict",
    "model_state",
    "model",
    "net",
)  # where training files keep weights
WRAPPING = re.compile(r"(?<![^.])(module|_orig_mod)\.")  # from DataParallel and torch.compile, at any depth
EXPECTED = (
    "gazesdk's EyeNet, L2CS-Net (fc_yaw_gaze and fc_pitch_gaze on ResNet-18 to 152), MobileGaze (fc_yaw "
    "and fc_pitch on ResNet, MobileNetV2 or MobileOne), ETH-XGaze's ResNet or one of ptgaze's three"
)

State = dict[str, Tensor]


class Recognised(NamedTuple):
    name: str
    module: nn.Module
    heads: tuple[str, ...] = ()
    record: Record | None = None  # known only for our own network
    preset: str | None = None  # that its shape suggests


class _Candidate(NamedTuple):
    name: str
    make: Callable[[], nn.Module]
    preset: str | None = None


def read_checkpoint(path: Path) -> State:
    return weights_in(load_checkpoint(path))


def weights_in(loaded: Mapping[str, Any]) -> State:
    weights: Any = next((loaded[key] for key in WRAPPERS if isinstance(loaded.get(key), Mapping)), loaded)
    return _used(
        {WRAPPING.sub("", str(key)): value for key, value in weights.items() if isinstance(value, Tensor)}
    )


def recognise(path: Path, loaded: Mapping[str, Any] | None = None, prefix: str | None = None) -> Recognised:
    whole = weights_in(loaded or load_checkpoint(path))
    state = _under_prefix(path, whole, prefix)
    project = next((name for name, heads in HEADS.items() if f"{heads[0]}.weight" in state), None)
    heads: tuple[str, ...] = HEADS[project] if project else ()
    if project:
        bins = (*state[f"{heads[0]}.weight"].shape, 1)[0]  # a scalar is reported below, as a wrong shape
        state = {_our_name(key, heads): value for key, value in state.items()}
        candidates = [
            _Candidate(f"{project} {name}", partial(_binned, make, bins)) for name, make in _backbones()
        ]
    else:
        if "gaze_fc.0.weight" in state:  # ETH-XGaze's, which keeps ImageNet's last layer and does not use it
            state = {
                key.removeprefix("gaze_network.").replace("gaze_fc.0.", "fc."): value
                for key, value in state.items()
                if not key.startswith("gaze_network.fc.")
            }
        candidates = list(_others())
    (name, make, preset), shapes = _nearest(state, candidates)
    if differences(state, shapes):
        is_near = state.keys() & shapes.state_dict().keys()
        raise _unknown(
            path, whole, f"; against the nearest, {name}, {summary(state, shapes)}" if is_near else ""
        )
    module = make()
    module.load_state_dict(state, strict=False)  # all but the unused counters were just compared
    if isinstance(module, eye_net.EyeNet):
        return Recognised(name, BandEngine(module), record=eye_net.RECORD)
    if isinstance(module, BinnedGazeNet) and isinstance(module.backbone, mobileone.MobileOne):
        module.backbone.fuse()
    return Recognised(name, module, heads, preset=preset)


def _nearest(state: State, candidates: list[_Candidate]) -> tuple[_Candidate, nn.Module]:
    made = []
    for candidate in candidates:
        with torch.device("meta"):  # shapes alone, with no weights
            made.append((candidate, candidate.make()))
        if not differences(state, made[-1][1]):
            return made[-1]
    return min(made, key=lambda pair: len(differences(state, pair[1])))


def _under_prefix(path: Path, state: State, prefix: str | None) -> State:
    """A framework such as Lightning keeps the network as one part of a larger module."""
    if prefix is None:
        by_layer = (
            [found[1] for key in state if (found := re.fullmatch(rf"(.*\.|){layer}\.weight", key))]
            for layer in LAST_LAYERS
        )
        prefix, *others = next(filter(None, by_layer), [""])
        if others:
            raise InputError(
                f"{path} holds networks under {prefix!r} and {others[0]!r}: choose one with --prefix"
            )
    start = f"{prefix.rstrip('.')}." if prefix else ""
    return _used({key.removeprefix(start): value for key, value in state.items() if key.startswith(start)})


def _binned(make: Callable[[], Backbone], bins: int) -> BinnedGazeNet:
    return BinnedGazeNet(make(), bins)


def _backbones() -> Iterator[tuple[str, Callable[[], Backbone]]]:
    for depth in resnet.BLOCKS:
        yield f"ResNet-{depth}", partial(resnet.ResNet, depth)
    yield "MobileNetV2", MobileNetV2
    for size in mobileone.SIZES:
        for fused in (True, False):
            yield (
                f"MobileOne-{size}, {'fused' if fused else 'unfused'}",
                partial(mobileone.MobileOne, size, fused),
            )


def _others() -> Iterator[_Candidate]:
    yield _Candidate("gazesdk EyeNet", eye_net.EyeNet)
    yield _Candidate("ptgaze's network for MPIIGaze", EyeAndPose, "mpiigaze-eyes")
    yield _Candidate("ptgaze's network for MPIIFaceGaze", SpatialWeights, "ptgaze-faces")
    for depth in resnet.BLOCKS:
        yield _Candidate(f"ResNet-{depth} with two outputs", partial(PooledResNet, depth), "xgaze")


def _our_name(key: str, heads: tuple[str, ...]) -> str:
    layer, _, rest = key.partition(".")
    return f"heads.{heads.index(layer)}.{rest}" if layer in heads else f"backbone.{key}"


def _used(state: Mapping[str, Tensor]) -> State:
    return {
        key: value
        for key, value in state.items()
        if not key.startswith("fc_finetune.") and not key.endswith("num_batches_tracked")
    }


def differences(state: State, module: nn.Module) -> list[str]:
    expected = _used(module.state_dict())
    return [
        *(f"{key} is missing" for key in expected if key not in state),
        *(f"{key} is unexpected" for key in state if key not in expected),
        *(
            f"{key} is {list(value.shape)}, not {list(expected[key].shape)}"
            for key, value in state.items()
            if key in expected and value.shape != expected[key].shape
        ),
    ]


def summary(state: State, module: nn.Module) -> str:
    found = differences(state, module)
    return f"{len(found)} differ: {', '.join(text.removeprefix('backbone.') for text in found[:3])}"


def _unknown(path: Path, state: State, detail: str) -> InputError:
    layers = list(dict.fromkeys(key.partition(".")[0] for key in state))
    named = f" under {', '.join(layers[:12])}{', ...' if layers[12:] else ''}" if layers else ""
    return InputError(
        f"{path} matches no known network: expected {EXPECTED}, and found {len(state)} tensors{named}"
        f"{detail}. For a network of your own, save it with torch.export, or call gazesdk_export.export"
    )
