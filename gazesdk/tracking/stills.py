"""Finds the faces in unrelated pictures, for tools that cut their own crops."""

from collections.abc import Sequence

from gazesdk import _core
from gazesdk.arrays import Box
from gazesdk.camera import lens_for
from gazesdk.engines.loading import Loader
from gazesdk.face.keypoints import Landmarks
from gazesdk.face.location import Aspect
from gazesdk.face.measuring import Instant
from gazesdk.tracking.config import config_for
from gazesdk.tracking.multi_tracker import MultiTracker


class FaceFinder:
    def __init__(self, max_faces: int = 1, min_confidence: float = 0.5) -> None:
        self._tracks = MultiTracker(config_for(max_faces, min_confidence), Loader())

    def find(
        self, frame: _core.Frame, lens: _core.Lens | None = None, boxes: Sequence[Box] | None = None
    ) -> list[Landmarks]:
        """Those that a fresh `Tracker` would give, less the heads that show no face."""
        at = Instant(frame, lens or lens_for(None, frame.width, frame.height), 0.0, None)
        self._tracks.reset(frame.width, frame.height)
        if boxes is None:
            self._tracks.update(at)
        else:
            self._tracks.update_with_boxes(at, boxes)
        locations = (track.face.location for track in self._tracks.visible)
        return [location.landmarks for location in locations if location.aspect is not Aspect.HEAD]
