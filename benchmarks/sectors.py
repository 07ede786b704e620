"""Sectors by each method, and the paper's Table 1 and curves: `python benchmarks/sectors.py --help`."""

import csv
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args
from unittest import mock

import cv2
import numpy as np
import torch
import typer

from gazesdk import Face, Tracker
from gazesdk.angles import direction_of
from gazesdk.face.sectors import sector_inputs
from gazesdk.face.viewing import ViewingNet, sector_of
from gazesdk_export.data.sector_samples import Sample
from gazesdk_export.networks.sector_net import Features
from gazesdk_export.training import viewing
from gazesdk_export.training.sectors import Loss, Optimiser, Recipe, examples_of, train_sectors

FOLDS = 5
MIN_TURN = 30
ROUNDING = 1e-6
# Count, seed, turns and glance. No training set has these seeds.
HELD_OUT = {
    "held": (1200, 6, (30.0, 60.0), 0),
    "glancing": (240, 3, (30.0, 60.0), 20),
    "turns": (360, 4, (1.0, 90.0), 0),
}
RENDERED_FACE = 97  # pixels, by the median

Method = Callable[[Face], int | None]


def turn_of(sample: Sample) -> float:
    return float(np.degrees(np.arccos(sample.direction[2])))


def errors(samples: Sequence[Sample], method: Method) -> list[float]:
    """Degrees from the truth to the middle of the sector; no answer is as wrong as can be."""
    found = []
    for sample in samples:
        sector = method(sample.face) if sample.face else None
        truth = np.degrees(np.arctan2(sample.direction[1], sample.direction[0]))
        found.append(180 if sector is None else abs((truth - 30 * sector + 180) % 360 - 180))
    return found


def shares(found: Sequence[float]) -> str:
    return " / ".join(f"{np.mean(np.array(found) <= limit + ROUNDING):.1%}" for limit in (15, 30))


def paper_method(samples: Sequence[Sample], recipe: Recipe) -> Method:
    network = train_sectors(examples_of(samples, recipe.features, mirror=True), recipe)
    return lambda face: int(
        network(torch.from_numpy(sector_inputs(face.keypoints, recipe.features))).argmax()
    )


def pointing_of(pointing: Path, people: Sequence[str], scale: float, net: ViewingNet) -> list[Sample]:
    """The protocol's pictures of these people, through a tracker whose network has not seen them."""
    with mock.patch("gazesdk.face.measuring.bundled_net", lambda: net):
        tracker, samples = Tracker(min_face=None if scale == 1 else 32), []
        for row in csv.DictReader((pointing / "labels.csv").read_text().splitlines()):
            angles = float(row["head_yaw"]), float(row["head_pitch"])
            sample = Sample(row["subject"], direction_of(*angles), None)
            if (
                row["subject"] in people
                and max(map(abs, angles)) <= 60
                and turn_of(sample) >= MIN_TURN - ROUNDING
            ):
                image: Any = cv2.imread(str(pointing / row["file"]))
                tracker.reset()
                small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                samples.append(sample._replace(face=tracker.infer(small).primary))
    return samples


def compare(
    pointing: Path, sets: list[list[Sample]], renders: dict[str, list[Sample]], steps: int
) -> Iterator[str]:
    """Pointing'04's people are left out two at a time. The renders go through the first fold's networks,
    but `face.sector` on them is the bundled network's."""
    people = sorted({sample.group.rpartition(":")[2] for sample in sets[0]})
    table: dict[str, dict[str, list[float]]] = {}
    for fold in range(FOLDS):
        left_out = people[fold::FOLDS]
        kept = [sample for sample in sets[0] if sample.group.rpartition(":")[2] not in left_out]
        net = ViewingNet(viewing.fit_viewing([kept, *sets[1:]]))
        methods: dict[str, Method] = {
            "face.sector": lambda face: face.sector,
            "its network alone": lambda face, net=net: sector_of(*net.angles(face.keypoints)),  # type: ignore[misc]
            "head pose": lambda face: sector_of(face.head.yaw, face.head.pitch),
            "gaze": lambda face: sector_of(face.gaze.yaw, face.gaze.pitch),
        }
        for features in get_args(Features) if steps else ():
            methods[f"paper, {features}"] = paper_method(kept + sets[1], Recipe(features, steps=steps))
        tests = {f"Pointing'04 x{scale}": pointing_of(pointing, left_out, scale, net) for scale in (1, 0.287)}
        for (name, method), (test, samples) in itertools.product(
            methods.items(), (tests if fold else tests | renders).items()
        ):
            table.setdefault(name, {}).setdefault(test, []).extend(errors(samples, method))
    yield "Exact / within 30 degrees on: " + ", ".join(
        f"{test} ({len(found)})" for test, found in table["gaze"].items()
    )
    for name, row in table.items():
        yield f"{name:18} " + " | ".join(map(shares, row.values()))


def table_one(samples: list[Sample], held_out: list[Sample], steps: int) -> Iterator[str]:
    for optimiser, loss in itertools.product(get_args(Optimiser), get_args(Loss)):
        method = paper_method(samples, Recipe("distances", loss, optimiser, steps))
        yield f"Table 1, {optimiser} with {loss}: {shares(errors(held_out, method))}"


def in_words(samples: Sequence[Sample]) -> str:
    faces = [sample.face for sample in samples if sample.face]
    spreads = [
        rows.mean() for face in faces if (rows := sector_inputs(face.keypoints, "distances")) is not None
    ]
    sectors = errors([sample for sample in samples if turn_of(sample) >= MIN_TURN], lambda face: face.sector)
    return (
        f"found {len(faces)} of {len(samples)}, reliable {sum(face.reliable for face in faces)}, "
        f"score {np.mean([face.score for face in faces]):.2f}, "
        f"mean distance from the nose {np.mean(spreads):.2f}, "
        f"sector {shares(sectors) if sectors else '-'}"
    )


def _band(samples: Sequence[Sample], low: int, width: int) -> str:
    return f"{low} to {low + width}: {in_words([s for s in samples if low <= turn_of(s) < low + width])}"


def curves(turns: Path, far: list[Sample]) -> Iterator[str]:
    """The paper's Figures 8 to 12: how keypoints and confidence fall off with distance and with tilt."""
    for pixels in (97, 48, 32, 24, 16):
        samples = viewing.tracked(turns, round(pixels / RENDERED_FACE, 2), min_face=min(pixels, 32))
        yield f"{pixels} pixels: {in_words([sample for sample in samples if turn_of(sample) <= 60])}"
        for low in range(0, 90, 15) if pixels == 32 else ():
            yield f"  turned {_band(samples, low, 15)}"
    above = [sample for sample in far if -sample.direction[1] > abs(sample.direction[0]) * 3**0.5]
    for low in (30, 40, 50):
        yield f"From above by {_band(above, low, 10)}"


def main(pointing: Path, facekit: Path, renders: Path, faces: Path, steps: int = 1200) -> None:
    """The paths are those of `gazesdk_export.training.viewing`. `--steps 0` skips the paper's networks."""
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    folders = {name: viewing.rendered(facekit, renders / name, *recipe) for name, recipe in HELD_OUT.items()}
    sets = viewing.training_sets(pointing, facekit, renders, faces)
    tests = {
        "renders": viewing.tracked(folders["held"], 1),
        "renders of 32 pixels": viewing.tracked(folders["held"], 0.33),
        "renders that glance": viewing.tracked(folders["glancing"], 1),
    }
    for line in itertools.chain(
        compare(pointing, sets, tests, steps),
        curves(folders["turns"], tests["renders of 32 pixels"]),
        table_one(sets[1], tests["renders"], steps) if steps else (),
    ):
        print(line, flush=True)


if __name__ == "__main__":
    typer.run(main)
