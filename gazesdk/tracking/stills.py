"""Finds the faces in unrelated pictures, for tools that cut their own crops."""

from gazesdk import _core
from gazesdk.camera import lens_for
from gazesdk.engines.loading import Loader
from gazesdk.face.keypoints import Landmarks
from gazesdk.tracking.tracker import open_tracks


class FaceFinder:
    def __init__(self, max_faces: int = 1, min_confidence: float = 0.5) -> None:
        self._tracks = open_tracks(Loader(), max_faces, min_confidence)

    def find(self, frame: _core.Frame, lens: _core.Lens | None = None) -> list[Landmarks]:
        """The faces that a fresh `Tracker` would give, largest first."""
        self._tracks.clear()
        self._tracks.follow(frame, lens or lens_for(None, frame.width, frame.height), 0.0, is_video=False)
        return [track.fit for track in self._tracks.visible]
