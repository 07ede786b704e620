"""Where one person's face is in a frame, and what the next frame needs to follow it."""

from enum import Enum, auto

from msgspec import Struct

from gazesdk.arrays import Box, Tensor
from gazesdk.face.heads import head_box
from gazesdk.face.keypoints import Landmarks
from gazesdk.face.whole_head import WholeHead


class Aspect(Enum):
    FACE = auto()  # the landmarks are the face's own, and give its direction
    PROFILE = auto()  # they are its own, but it has turned so far that only the whole head gives that
    HEAD = auto()  # no face is in view: they are the mean face, placed by the whole head


class Anchor(Struct, frozen=True, eq=False):
    """What places the networks' crops. It moves only when the picture under it changes.

    A crop that followed each new answer would feed a network its own error, and never settle.
    """

    landmarks: Landmarks
    thumbnail: Tensor
    head: Box | None

    @property
    def head_box(self) -> Box:
        return self.head or head_box(self.landmarks.keypoints)


class Keyframe(Struct, frozen=True, eq=False):
    """The face when Face Mesh last checked the small keypoint network."""

    offset: Tensor  # what the mesh adds to the network's answer, in the network's crop
    least_logit: float  # at which the network may go on alone
    agreed: bool  # the two were close, and not only usable
    yaw: float
    pitch: float


class Location(Struct, frozen=True, eq=False):
    aspect: Aspect
    landmarks: Landmarks
    anchor: Anchor
    head: WholeHead | None  # the latest reading; it is this frame's unless the aspect is FACE
    keyframe: Keyframe | None  # None when the small network cannot follow this face
    calm: bool = False  # the face is much as it was at its keyframe
    doubted: bool = False  # by Face Mesh, as a masked face is
    vouched: Tensor | None = None  # its thumbnail when the head network last bore it out

    @property
    def presence(self) -> float:
        return self.head.presence if self.head and self.aspect is Aspect.HEAD else self.landmarks.presence

    @property
    def may_show_face(self) -> bool:
        """None was found, though the head is turned this way."""
        return self.aspect is Aspect.HEAD and self.head is not None and self.head.faces_camera
