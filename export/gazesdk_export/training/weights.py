"""Makes every weight file in `gazesdk/models`, in stages. Later stages run the files of earlier ones."""

import multiprocessing
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2

import gazesdk
from gazesdk.errors import InputError
from gazesdk.face.keypoints import MEAN_FACE_FILE
from gazesdk_export.data.label_faces import Teachers, join_labels, label_faces
from gazesdk_export.data.portraits import photos_in
from gazesdk_export.data.teachers import IntelTeacher
from gazesdk_export.render.head_sets import write_heads
from gazesdk_export.render.photos import load_photos
from gazesdk_export.render.rig import load_rig
from gazesdk_export.render.shards import SHARD_SIZE, write_shard
from gazesdk_export.training import bundling
from gazesdk_export.training.any_keypoints import fit_any_keypoints
from gazesdk_export.training.eye_losses import Recipe
from gazesdk_export.training.eye_moments import MOMENTS_FILE, write_moments
from gazesdk_export.training.head_axes import fit_head_axes
from gazesdk_export.training.heads import train_heads
from gazesdk_export.training.schedule import Schedule
from gazesdk_export.training.small_networks import train_eyes, train_keypoints
from gazesdk_export.training.viewing import fit_viewing, training_sets, write_viewing

MODELS = Path(gazesdk.__file__).with_name("models")
PORTRAITS, PORTRAITS_PER_PART, MEAN_FACE_PORTRAITS = 40_000, 2500, 8000
EYE_SHARDS, EYE_SEED, HEAD_CLIPS = 14, 7, 800
EYE_ROUNDS = (
    (Schedule(3000), Recipe()),
    (Schedule(32_000, seed=1), Recipe()),
    (
        Schedule(2500, 8e-4, seed=2),
        Recipe((50, 44, 2, 32), dark_shut_weight=0.5, lens_weight=1, steadiness=0.15, doubt_kept=0.3),
    ),
)
KEYPOINTS = Schedule(15_000, 8e-3)


@dataclass(frozen=True)
class Sources:
    fairface: Path
    pointing: Path
    facekit: Path
    avatars: Path
    teachers: Teachers


@dataclass(frozen=True)
class Rebuild:
    sources: Sources
    work: Path
    jobs: int = 1  # processes that label and render

    def run(self, names: Iterable[str] = ()) -> None:
        """These stages, or all. One that has finished is skipped, and one that was stopped goes on."""
        chosen = set(names) or set(STAGES)
        if unknown := chosen - set(STAGES):
            raise InputError(f"there is no stage {min(unknown)}: choose from {', '.join(STAGES)}")
        (self.work / "finished").mkdir(parents=True, exist_ok=True)
        for name, stage in STAGES.items():
            finished = self.work / "finished" / name
            if name in chosen and not finished.exists():
                print(f"Making {name}", flush=True)
                stage(self)
                finished.touch()

    def mean_face(self) -> None:
        teacher = IntelTeacher(self.sources.teachers.intel)
        fit_head_axes(self._portraits[:MEAN_FACE_PORTRAITS], teacher, MODELS / MEAN_FACE_FILE)

    def labels(self) -> None:
        portraits, size, teachers = self._portraits, PORTRAITS_PER_PART, self.sources.teachers
        (self.work / "labels").mkdir(exist_ok=True)
        tasks = {
            self.work / "labels" / f"{seed:02}.npz": (portraits[start : start + size], seed)
            for seed, start in enumerate(range(0, len(portraits), size))
        }
        parts = list(tasks)
        tasks[self._turned] = photos_in(self.sources.pointing / "images"), 0
        self._together(
            partial(label_faces, photos, teachers, seed, out)
            for out, (photos, seed) in tasks.items()
            if not out.exists()
        )
        join_labels(parts, self._faces)

    def renders(self) -> None:
        self._together(partial(self._render_shard, shard) for shard in range(EYE_SHARDS))

    def keypoints(self) -> None:
        trained = train_keypoints(self._faces, self._turned, KEYPOINTS, self.work)
        bundling.write_keypoints(trained, MODELS / "keypoints.onnx")

    def eyes(self) -> None:
        trained = train_eyes(self.work / "renders", self._faces, EYE_ROUNDS, self.work)
        bundling.write_eyes(*trained, MODELS / "eyes.onnx")

    def heads(self) -> None:
        sources = self.sources
        wheel = sources.teachers.wheel
        train_heads(sources.avatars, self._portraits, sources.pointing, wheel, self.work / "heads", MODELS)

    def viewing(self) -> None:
        sets = training_sets(self.sources.pointing, self.sources.facekit, self.work / "viewers", self._faces)
        write_viewing(fit_viewing(sets), MODELS / "viewing.npz")

    def any_keypoints(self) -> None:
        layers = fit_any_keypoints(self.sources.pointing, self._head_clips(), self._portraits)
        write_viewing(layers, MODELS / "any_keypoints.npz")

    def eye_moments(self) -> None:
        folders = self.sources.fairface, self.sources.pointing, self._head_clips()
        write_moments(folders, MODELS / MOMENTS_FILE)

    @property
    def _portraits(self) -> list[Path]:
        return photos_in(self.sources.fairface)[:PORTRAITS]

    @property
    def _faces(self) -> Path:
        return self.work / "faces.npz"

    @property
    def _turned(self) -> Path:
        return self.work / "pointing.npz"

    def _render_shard(self, shard: int) -> None:
        rig, skins = load_rig(self.sources.facekit), load_photos(self._faces, self.sources.fairface)
        write_shard(self.work / "renders", rig, skins, EYE_SEED, shard, SHARD_SIZE)

    def _head_clips(self) -> Path:
        write_heads(self.work / "head_clips", load_rig(self.sources.facekit), None, 0, HEAD_CLIPS)
        return self.work / "head_clips"

    def _together(self, tasks: Iterable[Callable[[], None]]) -> None:
        # A fork would copy the teachers' thread pools without their threads.
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(self.jobs, context, cv2.setNumThreads, (1,)) as pool:
            for started in [pool.submit(task) for task in tasks]:
                started.result()


STAGES: dict[str, Callable[[Rebuild], None]] = {
    stage.__name__: stage
    for stage in (
        Rebuild.mean_face,
        Rebuild.labels,
        Rebuild.renders,
        Rebuild.keypoints,
        Rebuild.eyes,
        Rebuild.heads,
        Rebuild.viewing,
        Rebuild.any_keypoints,
        Rebuild.eye_moments,
    )
}
