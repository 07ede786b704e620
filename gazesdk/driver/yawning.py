"""Tells a yawn from speech by how wide the mouth opens and how long it stays so."""

from gazesdk.driver.settings import Settings
from gazesdk.driver.state import AlertKind, Raised
from gazesdk.driver.timers import Spell
from gazesdk.result import Face

BEGUN_SECONDS = 0.7  # longer than a syllable: if the face is covered now, it is a hand over a yawn


class Yawning:
    def __init__(self, settings: Settings) -> None:
        self._rules = settings.yawn
        self._reason = f"mouth wide for {self._rules.seconds:g} s"
        self._wide = Spell(self._rules.dip)
        self.raised: Raised = {}

    def silence(self) -> None:
        self._wide.reset()
        self.raised.clear()

    def update(self, face: Face | None, step: float) -> bool:
        """Whether a yawn may be under way, which squeezes the eyes and tilts the head."""
        rules, wide = self._rules, self._wide
        if face:
            wide.update(face.mouth >= (rules.narrowed if wide.seconds else rules.wide), step)
        else:
            wide.update(wide.active and BEGUN_SECONDS <= wide.seconds < rules.longest, step)
        if wide.reached(rules.seconds):
            self.raised[AlertKind.YAWN] = self._reason
        elif not wide.seconds:
            self.raised.clear()
        return (wide.active or wide.seconds >= BEGUN_SECONDS) and wide.seconds < rules.longest
