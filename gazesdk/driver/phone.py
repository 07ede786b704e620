"""A phone held to the driver's ear or in front of their face, as an object detector sees it."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from gazesdk.driver.settings import Settings
from gazesdk.driver.state import AlertKind, Raised
from gazesdk.driver.timers import Spell
from gazesdk.errors import InputError
from gazesdk.result import Face

LABELS = frozenset({"phone", "cell phone", "cellphone", "mobile phone", "smartphone"})
REACH = 0.25  # face sizes around the face's box, which ends at the ears
MISSED_SECONDS = 1.0  # detectors miss frames, and often run on only some


class Labelled(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def box(self) -> Sequence[float]: ...


class PhoneAtFace:
    def __init__(self, settings: Settings) -> None:
        self._seconds = settings.distraction.phone_at_face
        self._held = Spell(MISSED_SECONDS)
        self.raised: Raised = {}

    def silence(self) -> None:
        self._held.reset()
        self.raised.clear()

    def update(self, face: Face, objects: Iterable[Labelled], step: float) -> None:
        try:
            self._held.update(any(_is_at(face, thing) for thing in objects), step)
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"objects must each have a label and a box (x0, y0, x1, y1): {error}") from error
        if self._held.reached(self._seconds):
            self.raised[AlertKind.PHONE] = "a phone held at the face"
        elif not self._held.seconds:
            self.raised.clear()


def _is_at(face: Face, thing: Labelled) -> bool:
    if thing.label.lower().replace("_", " ") not in LABELS:
        return False
    (left, top, right, bottom), (x0, y0, x1, y1) = face.box, thing.box
    reach = REACH * (bottom - top)
    return bool(x0 < right + reach and x1 > left - reach and y0 < bottom + reach and y1 > top - reach)
