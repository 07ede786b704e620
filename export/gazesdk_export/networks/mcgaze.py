"""RSP-MCGaze: head, face and eye queries over a clip, on ResNet with SCConv. See docs/mcgaze.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gazesdk.engines.record import RECORD_VERSION, Direction, HeadBox, Input, Record, Weights
from gazesdk_export.networks.clue_queries import CLUES, GazeHead, Gazes, Interaction, LocalisationHead
from gazesdk_export.networks.imagenet import DEVIATION, MEAN
from gazesdk_export.networks.layers import standardised
from gazesdk_export.networks.pyramid import Pyramid, levels_for, pool_regions
from gazesdk_export.networks.resnet import ResNet, plain_3x3
from gazesdk_export.networks.scconv import scconv


@dataclass(frozen=True)
class Design:
    """The defaults are the paper's, and MCGaze's where the paper is silent."""

    scconv: bool = True
    side: int = 448  # of the picture; a multiple of 32
    face_span: float | None = None  # see HeadBox
    standardise: bool = False  # each picture by its own levels, in place of ImageNet's
    frames: int = 7
    causal: bool = False  # each frame attends only to itself and those before, as the newest must
    depth: int = 50
    width: int = 64
    channels: int = 256  # of the pyramid and of a query
    stages: int = 4
    heads: int = 8
    dynamic: int = 64  # between the two dynamic filters
    bins: int = 7  # along each side of a region
    feed_forward: int = 2048
    box_layers: int = 3
    gaze_layers: int = 2

    @property
    def level_shapes(self) -> list[tuple[int, int, int]]:
        cells = (self.side >> (level + 2) for level in range(levels_for(self.side)))
        return [(count, count, self.channels) for count in cells]

    @property
    def input(self) -> Input:
        features = 1 + sum(height * width * channels for height, width, channels in self.level_shapes)
        mean, deviation = ((0.0, 0.0, 0.0), (1.0, 1.0, 1.0)) if self.standardise else (MEAN, DEVIATION)
        region = HeadBox(1.0, self.face_span)
        return Input(region, self.side, self.side, "rgb", mean, deviation, None, self.frames, features)

    def record(self, weights: Weights) -> Record:
        return Record(RECORD_VERSION, "gaze", self.input, Direction((1, 1, 1)), weights)


class Estimate(NamedTuple):
    """One stage's answer for [clips, frames]."""

    presence: Tensor  # a logit for each clue
    boxes: Tensor  # each clue's middle and size, as shares of the picture
    gazes: Gazes


class Stage(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        channels = design.channels
        self.interaction = Interaction(
            channels, design.heads, design.dynamic, design.bins, design.feed_forward, design.causal
        )
        self.localisation_head = LocalisationHead(channels, design.box_layers)
        self.gaze_head = GazeHead(channels, design.gaze_layers)


class MCGaze(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        self.backbone = ResNet(design.depth, scconv if design.scconv else plain_3x3, width=design.width)
        self.pyramid = Pyramid(self.backbone.stage_channels, design.channels, len(design.level_shapes))
        self.first_queries = nn.Parameter(torch.randn(len(CLUES) * design.channels))
        self.stages = nn.ModuleList(Stage(design) for _ in range(design.stages))

    def forward(self, clips: Tensor) -> list[Estimate]:
        """Each stage's answer, for pictures of [clips, frames, 3, side, side] with any number of frames."""
        return self.refine(self.levels(clips.flatten(0, 1)), int(clips.shape[1]))

    def levels(self, pictures: Tensor) -> list[Tensor]:
        """All that depends on one frame alone."""
        if self.design.standardise:
            pictures = standardised(pictures, 3, self.design.side, self.design.side)
        maps: list[Tensor] = self.pyramid(self.backbone.stages(pictures))
        return maps

    def refine(self, levels: Sequence[Tensor], frames: int, seen: Tensor | None = None) -> list[Estimate]:
        design, estimates = self.design, []
        blank = torch.zeros_like(levels[0][:, 0, 0, 0], dtype=torch.float32).reshape(-1, frames, 1, 1)
        queries = blank + self.first_queries.view(len(CLUES), -1)
        boxes = blank + blank.new_tensor([[0.5, 0.5, 1.0, 1.0]] * len(CLUES))  # the whole picture
        for stage in self.stages:
            assert isinstance(stage, Stage)
            regions = pool_regions(levels, boxes.reshape(-1, len(CLUES), 4), design.bins, design.side)
            queries = stage.interaction(queries, regions, seen)
            presence, boxes = stage.localisation_head(queries, boxes)
            estimates.append(Estimate(presence, boxes, stage.gaze_head(queries)))
            boxes = boxes.detach()
        return estimates


class MCGazeEngine(nn.Module):
    """The newest frame's gaze and features, from its picture and the features of the frames before."""

    def __init__(self, network: MCGaze) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        design = self.network.design
        rows = [maps.flatten(1) for maps in self.network.levels(image)]
        rows.append(torch.ones_like(rows[0][:, :1]))  # tells a frame from the zeros that stand for none
        earlier = torch.split(past, [int(row.shape[1]) for row in rows], dim=2)
        *clips, seen = (torch.cat([old, new[:, None]], dim=1) for old, new in zip(earlier, rows, strict=True))
        levels = [clip.reshape(-1, *shape) for clip, shape in zip(clips, design.level_shapes, strict=True)]
        last = self.network.refine(levels, design.frames, seen.flatten(1))[-1]
        return last.gazes.fused[:, -1], torch.cat(rows, dim=1)
