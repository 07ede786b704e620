"""The rule on calls: a hand held at the ear, or a phone at the face as an object detector sees it."""

from gazesdk.arrays import Box
from gazesdk.driver.evidence import Evidence, Rule
from gazesdk.driver.settings import Settings
from gazesdk.driver.state import AlertKind, Cause
from gazesdk.driver.timers import EPSILON, Spell
from gazesdk.labelled import boxes_labelled
from gazesdk.result import Face

NOTHING = ()  # the default for `objects`, which spares most frames the search
LABELS = ("phone", "cell phone", "cellphone", "mobile phone", "smartphone")


class Phone(Rule):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._rules, self._reach = settings.distraction, settings.glance.phone_reach
        self._phone, self._hand = Spell(settings.glance.phone_missed), Spell(settings.glance.phone_missed)
        self._hand_seconds = self._left = 0.0

    def silence(self) -> None:
        super().silence()
        self._phone.reset()
        self._hand.reset()

    def update(self, seen: Evidence) -> None:
        face, rules, hand, step = seen.driver, self._rules, self._hand, seen.face_step
        if face is None:
            return
        phones = () if seen.objects is NOTHING else boxes_labelled(seen.objects, *LABELS)
        has_phone = bool(phones) and any(self._is_at(face, box) for box in phones)
        if not (has_phone or face.hand or self._phone.ongoing or hand.ongoing or self.raised):
            return
        self._phone.update(has_phone, step)
        hand.update(face.hand == "ear" and not seen.closure, step)  # a sleeper rests his head on his hand
        self._hand_seconds = self._hand_seconds + step * hand.active if hand.ongoing else 0.0
        if self._phone.reached(rules.phone_at_face):
            why = Cause.PHONE_AT_FACE, "a phone held at the face"
        elif hand.reached(rules.hand_at_ear) and self._hand_seconds > hand.seconds / 2:
            why = Cause.HAND_AT_EAR, "a hand held at the ear"
        else:
            self._left -= step
            if self._left <= EPSILON:
                self.raised.clear()
            return
        self.raised.setdefault(AlertKind.PHONE, why)
        self._left = rules.linger

    def _is_at(self, face: Face, box: Box) -> bool:
        (left, top, right, bottom), (x0, y0, x1, y1) = face.box, box
        reach = self._reach * (bottom - top)
        return bool(x0 < right + reach and x1 > left - reach and y0 < bottom + reach and y1 > top - reach)
