"""Chooses, by measurement, the layers that must stay in float for a model to keep to its error budget."""

import itertools
import math
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import NamedTuple, Protocol

import onnx

from gazesdk.arrays import Tensor
from gazesdk_export.convert.graph import Graph
from gazesdk_export.convert.statistics import tap

RANKING_CROPS = 8  # each layer is tried alone on so many
SWITCH_COST = 120  # multiply-adds that take as long as changing one value's precision and layout
SEARCH_STEPS, GROWTH_STEPS = 10, 12

# The mean error in degrees of a model on so many crops, or on all.
Measure = Callable[[onnx.ModelProto, int | None], float]


class Reducer(Protocol):
    layers: list[str]  # in the order in which they run

    def convert(self, layers: Collection[str]) -> onnx.ModelProto: ...

    def trial(self, layers: Collection[str]) -> onnx.ModelProto:
        """A graph that shows on this CPU the error that the converted one has on its target."""
        ...


class Work(NamedTuple):
    products: int
    inputs: int


def work_of(model: onnx.ModelProto, crop: Tensor) -> dict[str, Work]:
    """The multiply-adds and the input values of each layer."""
    graph = Graph(model)
    layers = [node for node in graph.nodes if graph.is_layer(node)]
    work = {}
    for values in tap(model, {name for node in layers for name in (node.input[0], node.output[0])}, [crop]):
        for node in layers:
            inputs, outputs = values[node.input[0]], values[node.output[0]]
            filters = outputs.shape[1 if node.op_type == "Conv" else -1]
            work[node.name] = Work(graph.constants[node.input[1]].size * outputs.size // filters, inputs.size)
    return work


def choose_layers(
    reducer: Reducer, work: dict[str, Work], measure: Measure, aim: float, say: Callable[[str], None]
) -> list[str]:
    """The layers that save the most work and together stay within `aim` degrees."""

    @cache
    def error_of(layers: tuple[str, ...]) -> float:
        return measure(reducer.trial(layers), None) if layers else 0.0

    if (error := error_of(tuple(reducer.layers))) <= aim:
        return reducer.layers
    say(f"All {len(reducer.layers)} layers together cost {error:.2f}°: measuring each alone")
    harm = {layer: min(measure(reducer.trial([layer]), RANKING_CROPS), 180) for layer in reducer.layers}

    # Search for the price of error, in work, at which the best plan just keeps to the aim.
    total = sum(work[layer].products for layer in harm)
    best: tuple[str, ...] = ()
    cheap, dear = -10.0, 10.0
    for _ in range(SEARCH_STEPS):
        middle = (cheap + dear) / 2
        layers = _best_plan(harm, work, math.exp(middle) * total / max(aim, 1e-6) ** 2)
        if error_of(layers) <= aim:
            dear, best = middle, layers
        else:
            cheap = middle

    # A plan grows by whole runs, which leaves part of the budget unspent. Single steps spend it.
    refused: set[tuple[str, ...]] = set()
    for _ in range(GROWTH_STEPS):
        steps = [step for step in _extensions(reducer.layers, best) if step not in refused]
        if not steps:
            break
        before = _saving(work, best)
        step = max(
            steps,
            key=lambda added: (
                (_saving(work, best + added) - before) / (sum(harm[name] ** 2 for name in added) + 1e-12)
            ),
        )
        grown = tuple(layer for layer in reducer.layers if layer in best or layer in step)
        if error_of(grown) <= aim:
            best = grown
        else:
            refused.add(step)
    return list(best)


def _saving(work: dict[str, Work], plan: tuple[str, ...]) -> int:
    switches = (after for before, after in itertools.pairwise(work) if (before in plan) != (after in plan))
    return sum(work[layer].products for layer in plan) - SWITCH_COST * sum(
        work[layer].inputs for layer in switches
    )


def _extensions(layers: list[str], plan: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """One or two float layers beside a reduced one, or anywhere if there is none.

    Two reach past a depthwise layer, which saves little.
    """
    for start, length in itertools.product(range(len(layers)), (1, 2)):
        step = tuple(layers[start : start + length])
        around = layers[max(start - 1, 0) : start + length + 1]
        if not plan or (set(step).isdisjoint(plan) and not set(around).isdisjoint(plan)):
            yield step


def _best_plan(harm: dict[str, float], work: dict[str, Work], price: float) -> tuple[str, ...]:
    """Errors add as squares, and each switch of precision costs work, so this favours unbroken runs."""
    in_float: tuple[float, tuple[str, ...]] = (0.0, ())  # the gain and the plan that end in each state
    reduced: tuple[float, tuple[str, ...]] = (0.0, ())
    for layer, degrees in harm.items():
        switch = SWITCH_COST * work[layer].inputs
        gain, plan = max(reduced, (in_float[0] - switch, in_float[1]))
        in_float = max(in_float, (reduced[0] - switch, reduced[1]))
        reduced = gain + work[layer].products - price * degrees**2, (*plan, layer)
    return max(in_float, reduced)[1]
