"""Tells a yawn from speech by how wide the mouth opens, for how long, and what the eyes and head do."""

from gazesdk.driver.settings import Settings
from gazesdk.driver.state import AlertKind, Raised
from gazesdk.driver.timers import EPSILON, Spell
from gazesdk.result import Face

BEGUN_SECONDS = 0.5  # longer than a syllable: if the face is covered now, it is a hand over a yawn
# The mesh under-reads the mouth of a head that is thrown back. That, or shut eyes, is itself a sign of a
# yawn and none of speech, so the mouth then needs to open only two thirds as far.
THROWN_BACK_DEGREES, SIGN_WEIGHT = 15.0, 1.5
SQUEEZE_SECONDS = 0.35  # longer than a blink
POSTURE_SECONDS = 10.0


class Yawning:
    def __init__(self, settings: Settings) -> None:
        self._rules = settings.yawn
        self._open, self._half_open = Spell(self._rules.dip), Spell(settings.timing.dip)
        self._excess = 0.0  # how far the mouth has been past `wide` in this spell, summed over time
        self._usual_pitch = self._posture_seconds = self._shut_seconds = 0.0
        self.raised: Raised = {}

    def silence(self) -> None:
        self._open.reset()
        self._half_open.reset()
        self.raised.clear()

    def update(self, face: Face | None, step: float) -> bool:
        """Whether a yawn may be under way, which squeezes the eyes and tilts the head."""
        rules, spell = self._rules, self._open
        width = self._width(face, step) if face else 0.0
        is_open = width >= (rules.narrowed if spell.seconds else rules.half_open)
        covered = face is None or not face.reliable
        spell.update(is_open or (covered and BEGUN_SECONDS <= spell.seconds < rules.longest), step)
        self._half_open.update(width >= rules.half_open, step)
        if is_open and not covered:
            self._excess += (width - rules.wide) * step
        if not spell.seconds:
            self._excess = 0.0
        # Speech touches `wide` now and then; a yawn is that wide on average, or goes on unbroken.
        is_wide = spell.reached(rules.seconds) and self._excess >= 0
        if is_wide or self._half_open.reached(rules.half_open_seconds):
            self.raised.setdefault(AlertKind.YAWN, f"mouth wide for {spell.seconds:.0f} s")
        elif spell.rest >= rules.release - EPSILON:
            self.raised.clear()
        return (spell.active or spell.seconds >= BEGUN_SECONDS) and spell.seconds < rules.longest

    def _width(self, face: Face, step: float) -> float:
        raised_by = face.head.pitch - self._usual_pitch
        if not self._open.seconds:
            self._posture_seconds = min(self._posture_seconds + step, POSTURE_SECONDS)
            self._usual_pitch += raised_by * (step / self._posture_seconds if self._posture_seconds else 1.0)
        thrown_back = self._posture_seconds > 0 and raised_by >= THROWN_BACK_DEGREES
        self._shut_seconds = self._shut_seconds + step if face.eyes.closed else 0.0
        return face.mouth * SIGN_WEIGHT if thrown_back or self._shut_seconds > SQUEEZE_SECONDS else face.mouth
