"""Makes the bundled head network and head detector. A rerun goes on from the files in its work folder."""

from functools import partial
from pathlib import Path

import torch

from gazesdk.engines.loading import Loader
from gazesdk.face.whole_head import HeadReader
from gazesdk.io.stills import read_image
from gazesdk_export.data.head_scenes import Source, Stage
from gazesdk_export.data.head_sprites import Sprites, avatar_files, rendered
from gazesdk_export.data.matte import Matte
from gazesdk_export.data.real_heads import pointing_sprites, portrait_sprites, profile_gain
from gazesdk_export.networks import head_net
from gazesdk_export.training.bundling import write_float
from gazesdk_export.training.head_losses import detector_losses, head_losses
from gazesdk_export.training.loop import Schedule, train

SPRITES_PER_FILE, THROATS_PER_FILE, SCRAPS = 200, 16, 2000
TRAINING_WINDOW = 128
POINTING_PEOPLE = {str(number) for number in range(1, 9)}  # the others are for measuring
# The first sees only renders. Each later one has the one before label this many portraits, and Pointing'04.
ROUNDS = (
    (Schedule(1000, 6e-3), 0),
    (Schedule(3500, 5e-3, seed=1), 9000),
    (Schedule(9500, 4e-3, seed=2), 40000),
    (Schedule(12_000, 3e-3, seed=4), 40000),
)
DETECTOR = Schedule(5000, 6e-3, seed=3)


def train_heads(
    avatars: Path, photos: list[Path], pointing: Path, wheel: Path, work: Path, out: Path
) -> None:
    """Writes the two engines to the folder `out`."""
    work.mkdir(parents=True, exist_ok=True)
    scraps = [read_image(path) for path in photos[:SCRAPS]]
    files = avatar_files(avatars, held_out=False)
    renders = Sprites.stored(work / "avatars.sprites", rendered(files, SPRITES_PER_FILE, 0))

    torch.manual_seed(0)
    model, sources = head_net.HeadNet(), [Source(renders, 0.68)]
    for number, (schedule, count) in enumerate(ROUNDS):
        if count:
            write_float(model, head_net.RECORD, work / "teacher.onnx")
            reader = HeadReader(Loader().open(work / "teacher.onnx", "head"))
            is_late = count == ROUNDS[-1][1]
            people = pointing_sprites(pointing, POINTING_PEOPLE, reader, Matte(wheel))
            turned = Sprites.stored(work / f"pointing-{number}.sprites", people)
            gain = profile_gain(turned, reader) if is_late else None
            portraits_seen = portrait_sprites(photos[:count], reader, renders, gain, number)
            faces = Sprites.stored(work / f"portraits-{number}.sprites", portraits_seen)
            sources[1:] = [Source(faces, 0.23, 5), Source(turned, 0.09, 8)]
            if is_late:  # rare views, which Face Mesh takes for upright faces
                throats = Sprites.stored(work / "throats.sprites", rendered(files, THROATS_PER_FILE, 1, True))
                sources += [Source(throats, 0.05), Source(turned.where(turned.head[:, 1, 2] > 0.6), 0.02, 8)]
                sources += [Source(faces, 0.05, 5, roll=180), Source(renders, 0.015, roll=180)]
        stage = Stage(sources, scraps, number)
        train(model, partial(head_losses, model, stage), schedule, work / f"round-{number}.pt")
    write_float(model, head_net.RECORD, out / "head.onnx")

    torch.manual_seed(1)
    detector = head_net.HeadDetector(TRAINING_WINDOW)
    train(detector, partial(detector_losses, detector, stage), DETECTOR, work / "detector.pt")
    detector.side = head_net.WINDOW
    write_float(detector, head_net.DETECTOR_RECORD, out / "head_detector.onnx")
