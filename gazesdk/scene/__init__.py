"""What people look at: cones, objects and several cameras."""

from gazesdk.face.sector_classifier import SectorClassifier
from gazesdk.scene.agreement import agreed_targets
from gazesdk.scene.cones import Cone
from gazesdk.scene.detector import ObjectDetector
from gazesdk.scene.objects import SceneObject
from gazesdk.scene.observer import Attention, Observation, Observer, Target
from gazesdk.scene.openpose import read_openpose
from gazesdk.scene.placing import PlacedCamera
from gazesdk.scene.room import PlacedObject, PlacedPerson, PlacedTarget, Room

__all__ = [
    "Attention",
    "Cone",
    "ObjectDetector",
    "Observation",
    "Observer",
    "PlacedCamera",
    "PlacedObject",
    "PlacedPerson",
    "PlacedTarget",
    "Room",
    "SceneObject",
    "SectorClassifier",
    "Target",
    "agreed_targets",
    "read_openpose",
]
