"""The settings of `gazesdk train mcgaze`: the paper's two, and a small one for a CPU."""

from dataclasses import dataclass

from gazesdk_export.networks.mcgaze import Design
from gazesdk_export.training.schedule import Schedule


@dataclass(frozen=True)
class Preset:
    design: Design
    schedule: Schedule
    batch: int  # clips of the shortest length
    lengths: tuple[int, ...] = (7,)  # each step draws one
    anchor_share: float = 1.0  # of MCGaze's weights for the focal, L1 and GIoU losses
    imagenet: bool = True
    mixed: bool = False  # in the device's fastest precision


# The paper gives the optimiser, rate, steps, drop, sizes and batches. The rest is MCGaze's.
_ADAMW = Schedule(
    13_000,
    learning_rate=1e-4,
    weight_decay=1e-4,
    optimiser="adamw",
    warm_up=1000,
    decay="drops",
    drops=(12 / 13,),
    max_gradient=0.1,
)
_SMALL = Design(
    side=96,
    face_span=0.58,  # on the whole head, a run this short learns the head's direction and not the eyes'
    standardise=True,
    causal=True,  # else the newest frame, which is the one that answers, lags toward the clip's middle
    depth=10,
    width=24,
    channels=32,
    heads=2,
    dynamic=16,
    bins=5,
    feed_forward=64,
    box_layers=1,
    gaze_layers=1,
)

PRESETS = {
    # A clip's frames are much alike, so single ones teach a short run faster. Clips teach it to use time.
    "small": Preset(
        _SMALL, Schedule(2400, 6e-3), 48, (1, 3, 7, 7), anchor_share=0.1, imagenet=False, mixed=True
    ),
    "gaze360-faces": Preset(Design(side=448), _ADAMW, batch=8),
    "gaze360": Preset(Design(side=224), _ADAMW, batch=32),
}
