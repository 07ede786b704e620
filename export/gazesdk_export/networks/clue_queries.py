"""One stage of RSP-MCGaze's queries, which are [clips, frames, clues, channels] (Eq. 8 to 13)."""

import itertools
from typing import NamedTuple

import torch
from torch import Tensor, nn

CLUES = ("head", "face", "eyes")
UNSEEN_LOGIT = -4000.0  # hides a frame from attention, and fits in 16 bits
MAX_GROWTH = 3.0  # of a box's logarithm in one stage


class Attention(nn.Module):
    """Multi-head self-attention along the middle axis, added to its input and normalised."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self._heads = heads
        self.project, self.merge = nn.Linear(channels, 3 * channels), nn.Linear(channels, channels)
        self.norm = nn.LayerNorm(channels)

    def forward(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        count, channels = map(int, tokens.shape[1:])
        depth = channels // self._heads
        projected = self.project(tokens).reshape(-1, count, 3 * self._heads, depth).transpose(1, 2)
        queries, keys, values = projected.split(self._heads, dim=1)
        logits = queries @ keys.transpose(2, 3) * depth**-0.5
        mixed = (logits if bias is None else logits + bias).softmax(dim=3) @ values
        updated: Tensor = self.norm(tokens + self.merge(mixed.transpose(1, 2).reshape(-1, count, channels)))
        return updated


class DynamicConvolution(nn.Module):
    """Each query writes two 1x1 filters, and runs them over its own region (Sun et al. 2021)."""

    def __init__(self, channels: int, hidden: int, bins: int) -> None:
        super().__init__()
        self._channels, self._hidden = channels, hidden
        self.filters = nn.Linear(channels, 2 * channels * hidden)
        self.summary = nn.Linear(bins * bins * channels, channels)
        self.norms = nn.ModuleList(nn.LayerNorm(size) for size in (hidden, channels, channels))

    def forward(self, queries: Tensor, regions: Tensor) -> Tensor:
        first, second = self.filters(queries).split(self._channels * self._hidden, dim=1)
        regions = self.norms[0](regions @ first.reshape(-1, self._channels, self._hidden)).relu()
        regions = self.norms[1](regions @ second.reshape(-1, self._hidden, self._channels)).relu()
        update: Tensor = self.norms[2](self.summary(regions.flatten(1))).relu()
        return update


def _recency(heads: int, frames: int) -> list[list[list[float]]]:
    """Logits by which a frame sees no later one, and favours the recent: each head looks further back."""
    return [
        [
            [(then - now) / 3**head if then <= now else UNSEEN_LOGIT for then in range(frames)]
            for now in range(frames)
        ]
        for head in range(heads)
    ]


class Interaction(nn.Module):
    """Attention among a frame's clues, then along each clue's frames; then each query reads its region."""

    def __init__(
        self, channels: int, heads: int, hidden: int, bins: int, feed_forward: int, causal: bool = False
    ) -> None:
        super().__init__()
        self._heads, self._causal = heads, causal
        self.spatial, self.temporal = Attention(channels, heads), Attention(channels, heads)
        self.dynamic = DynamicConvolution(channels, hidden, bins)
        self.feed_forward = nn.Sequential(
            nn.Linear(channels, feed_forward), nn.ReLU(), nn.Linear(feed_forward, channels)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(channels) for _ in range(2))

    def forward(self, queries: Tensor, regions: Tensor, seen: Tensor | None) -> Tensor:
        """`seen` is [clips, frames]: 1 for a frame that is there, else 0. None is all."""
        frames, clues, channels = map(int, queries.shape[1:])
        queries = self.spatial(queries.reshape(-1, clues, channels)).reshape(-1, frames, clues, channels)
        bias = queries.new_tensor(_recency(self._heads, frames)) if self._causal else None
        if seen is not None:
            hidden = torch.cat([(1 - seen) * UNSEEN_LOGIT] * clues, dim=1).reshape(-1, 1, 1, frames)
            bias = hidden if bias is None else hidden + bias
        queries = self.temporal(queries.transpose(1, 2).reshape(-1, frames, channels), bias)
        queries = queries.reshape(-1, clues, frames, channels).transpose(1, 2).reshape(-1, channels)
        queries = self.norms[0](queries + self.dynamic(queries, regions))
        refined: Tensor = self.norms[1](queries + self.feed_forward(queries))
        return refined.reshape(-1, frames, clues, channels)


class CluePerceptrons(nn.Module):
    """An MLP for each clue, run side by side. It starts close to giving `start`."""

    def __init__(self, channels: int, layers: int, start: list[float]) -> None:
        super().__init__()
        sizes = list(itertools.pairwise([channels] * (layers + 1) + [len(start)]))
        self.weights = nn.ParameterList(torch.randn(len(CLUES), *size) / size[0] ** 0.5 for size in sizes)
        self.biases = nn.ParameterList(torch.zeros(len(CLUES), 1, size[1]) for size in sizes)
        self.weights[-1].data *= 0.05
        self.biases[-1].data += torch.tensor(start)

    def forward(self, queries: Tensor) -> Tensor:
        frames, clues, channels = map(int, queries.shape[1:])
        values = queries.reshape(-1, clues, channels).transpose(0, 1)
        *hidden, (last, offset) = zip(self.weights, self.biases, strict=True)
        for weight, bias in hidden:
            values = nn.functional.layer_norm(values @ weight + bias, [channels]).relu()
        answers: Tensor = (values @ last).float() + offset
        return answers.transpose(0, 1).reshape(-1, frames, clues, int(last.shape[2]))


class LocalisationHead(nn.Module):
    """Eq. 10: the logit that each clue is in view, and its box as a step from the last one."""

    def __init__(self, channels: int, layers: int) -> None:
        super().__init__()
        self.presence = CluePerceptrons(channels, 1, [0.0])
        self.step = CluePerceptrons(channels, layers, [0.0] * 4)

    def forward(self, queries: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        (shift, growth), (middles, sizes) = self.step(queries).split(2, dim=3), torch.split(boxes, 2, dim=3)
        moved = [middles + shift * sizes / 2, sizes * growth.clamp(-MAX_GROWTH, MAX_GROWTH).exp()]
        return self.presence(queries).squeeze(3), torch.cat(moved, dim=3)


class Gazes(NamedTuple):
    """Unit vectors with x right, y up and z toward the camera."""

    fused: Tensor  # [clips, frames, 3]
    by_clue: Tensor  # [clips, frames, clues, 3]


class GazeHead(nn.Module):
    """Eq. 11 to 13. As in MCGaze, the weighted gazes are joined, and the layer starts as the paper's sum."""

    def __init__(self, channels: int, layers: int) -> None:
        super().__init__()
        self.gaze = CluePerceptrons(channels, layers, [0.0, 0.0, 1.0])
        self.confidence = CluePerceptrons(channels, layers, [1.0] * 3)
        self.fusion = nn.Linear(3 * len(CLUES), 3)
        self.fusion.weight.data = torch.eye(3).repeat(1, len(CLUES))
        nn.init.zeros_(self.fusion.bias)

    def forward(self, queries: Tensor) -> Gazes:
        gazes = self.gaze(queries)
        with torch.autocast(
            queries.device.type, enabled=False
        ):  # bfloat16 would round to a fifth of a degree
            weighted = gazes * self.confidence(queries.detach().float())
            return Gazes(_unit(self.fusion(weighted.flatten(2))), _unit(gazes))


def _unit(vectors: Tensor) -> Tensor:
    return vectors / ((vectors * vectors).sum(dim=-1, keepdim=True) + 1e-6).sqrt()
