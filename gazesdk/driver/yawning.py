"""Tells a yawn from speech, a laugh and a slack jaw, by the mouth's size, shape and time."""

import math

from gazesdk.driver.evidence import Evidence, Rule
from gazesdk.driver.settings import Settings
from gazesdk.driver.state import AlertKind, Cause
from gazesdk.driver.timers import EPSILON, Spell
from gazesdk.result import Face

LIPS = slice(48, 60, 3)  # of the keypoints: a corner, the top, the other corner, the bottom


def _aspect(face: Face) -> float:
    """The lips' height over their width."""
    left, top, right, bottom = face.keypoints[LIPS].tolist()
    width = math.dist(left, right)
    return math.dist(top, bottom) / width if width else math.inf


class Mouth:
    def __init__(self, settings: Settings) -> None:
        self._rules, self._signs = settings.yawn, settings.mouth
        self._open, self._half_open = Spell(self._rules.dip), Spell(settings.timing.dip)
        self.reset()

    def reset(self) -> None:
        self._open.reset()
        self._half_open.reset()
        self._begin()

    def _begin(self) -> None:
        self._excess = 0.0  # how far the mouth has been past `wide` in this spell, summed over time
        self._roundness = 0.0  # the same, of how far the lips have been rounder than `flat`
        self._gaped = False

    def read(self, seen: Evidence, turned: bool) -> bool:
        """Whether a real yawn is under way, which squeezes the eyes and tilts the head."""
        rules, signs, spell, face, step = self._rules, self._signs, self._open, seen.driver, seen.step
        width = face.mouth if face else 0.0
        is_open = width >= (rules.narrowed if spell.ongoing else rules.half_open)
        if not (is_open or spell.ongoing):
            return False
        by_hand = face is not None and face.hand == "mouth"
        hidden = (face is None or not face.reliable) and not turned and spell.seconds >= signs.begun
        covered = (by_hand or hidden) and spell.seconds < rules.longest
        spell.update(is_open or covered, step)
        self._half_open.update(width >= rules.half_open, step)
        if spell.ended:
            self._half_open.reset()
            self._begin()
        if by_hand and spell.ongoing:  # it hides the widest part, and is itself a sign
            self._excess, self._gaped = max(self._excess, 0.0), True
            self._roundness += step
        elif face and is_open:
            self._roundness += seen.face_step * min(max(_aspect(face) - signs.flat, 0.0), 1.0)
            if face.reliable:
                self._excess += (width - rules.wide) * seen.face_step
                self._gaped |= width >= rules.wide
        # Speech touches `wide` now and then; a yawn is that wide on average, or goes on unbroken.
        is_wide = spell.reached(rules.seconds) and self._excess >= 0
        is_long = self._half_open.reached(rules.half_open_seconds)
        if (is_wide or is_long) and self._roundness >= signs.roundness:
            seen.yawn = spell.seconds
        elif spell.active:
            seen.yawn = None
        return (
            self._gaped and (spell.active or spell.seconds >= signs.begun) and spell.seconds < rules.longest
        )


class Yawn(Rule):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._release = settings.yawn.release - EPSILON
        self._last = -math.inf

    def update(self, seen: Evidence) -> None:
        if seen.yawn:
            self._last = seen.now
            self.raised.setdefault(AlertKind.YAWN, (Cause.YAWNING, f"mouth wide for {seen.yawn:.0f} s"))
        elif seen.yawn is None:
            self._last = seen.now
        elif self.raised and seen.now - self._last >= self._release:
            self.raised.clear()
