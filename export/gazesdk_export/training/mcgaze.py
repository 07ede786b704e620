"""Trains RSP-MCGaze on data sets, and writes it as an engine."""

from dataclasses import asdict, replace
from functools import partial

import msgspec
import torch

from gazesdk.engines.record import Sigmas
from gazesdk_export.data.found_faces import FoundFaces
from gazesdk_export.data.head_clips import HeadClips
from gazesdk_export.networks.clue_queries import CLUES
from gazesdk_export.networks.mcgaze import MCGaze, MCGazeEngine
from gazesdk_export.training.batches import Tensors
from gazesdk_export.training.checkpoint import resumable
from gazesdk_export.training.job import SIGMA_SHARE, Job
from gazesdk_export.training.loop import Task, fit, measure_all
from gazesdk_export.training.mcgaze_losses import Targets, arccos_loss, corners_of, iou, mcgaze_losses
from gazesdk_export.training.mcgaze_presets import Preset

# Errors without a face are stated only if so many such held-out frames look away, by 135 degrees or more.
MIN_FROM_BEHIND, BEHIND = 30, -(0.5**0.5)


def losses(model: MCGaze, anchor_share: float, batch: Tensors) -> Tensors:
    targets = Targets(batch["gaze"], batch["present"], batch["boxes"])
    return mcgaze_losses(model(batch["image"]), targets, anchor_share)


def scores(model: MCGaze, batch: Tensors) -> Tensors:
    """Each frame's error in degrees, in its clip and alone, and each box's IoU where its clue is in view."""
    levels = model.levels(batch["image"].flatten(0, 1))
    last, alone = (model.refine(levels, frames)[-1] for frames in (batch["image"].shape[1], 1))
    overlaps, present = iou(corners_of(last.boxes), batch["boxes"]), batch["present"] > 0
    return {
        "error": arccos_loss(last.gazes.fused, batch["gaze"]).rad2deg(),
        "error of single frames": arccos_loss(
            alone.gazes.fused.view_as(batch["gaze"]), batch["gaze"]
        ).rad2deg(),
        **{f"{clue} IoU": overlaps[..., index][present[..., index]] for index, clue in enumerate(CLUES)},
        "clues rightly in view or not": ((last.presence > 0) == present).float(),
    }


def sigmas_of(error: torch.Tensor, found: torch.Tensor, toward: torch.Tensor) -> Sigmas:
    with_face, without = error[found == 1], error[found == 0]
    seen_from_behind = ((found == 0) & (toward <= BEHIND)).sum() >= MIN_FROM_BEHIND
    return Sigmas(
        round(with_face.quantile(SIGMA_SHARE).item(), 2) if len(with_face) else None,
        round(without.quantile(SIGMA_SHARE).item(), 2) if seen_from_behind else None,
    )


def train_mcgaze(job: Job, preset: Preset) -> None:
    torch.manual_seed(preset.schedule.seed)
    design, data = preset.design, job.splits.data
    saved = resumable(job.run.checkpoint, {"steps": preset.schedule.steps}, job.run.team)
    if saved and "causal" not in saved["settings"]:  # a run that 0.1.0 began goes on with its own network
        design = replace(design, causal=False)
    model, record = MCGaze(design), design.record(job.terms)
    start = job.start(model, record, design.depth if preset.imagenet else None)

    clips = HeadClips(data, FoundFaces(data, record.input, job.search, job.run), record.input)
    job.require_faces(clips.usable)
    learnt, held_out = job.parted(clips.usable, f"{(~clips.usable).sum()} have neither a face nor a head box")

    more = {"anchor_share": preset.anchor_share, "start": start}
    run = job.run_of("mcgaze", asdict(design), record, **more)
    task = Task(
        clips.to_learn(learnt, preset.lengths),
        preset.batch,
        partial(losses, model, preset.anchor_share),
        clips.to_measure(held_out),
        partial(scores, model),
    )
    fit(model, task, preset.schedule, run)

    def frames(batch: Tensors) -> Tensors:
        return {
            "error": scores(model, batch)["error"],
            "found": batch["face_found"],
            "toward": batch["gaze"][..., 2],
        }

    if run.team.leads:
        sigmas = sigmas_of(**measure_all(model, replace(task, measure=frames), run))
        job.finish(MCGazeEngine(model), msgspec.structs.replace(record, sigmas=sigmas))
