"""Several cameras with no calibration: keeps the objects that every view has in the person's cone."""

import math
from collections.abc import Sequence

from gazesdk import checks
from gazesdk.errors import InputError
from gazesdk.scene.observer import Attention, Observation, Target

MAX_SKEW = 0.05  # seconds; a little over a frame at 25 a second


def agreed_targets(
    views: Sequence[Observation], face_ids: Sequence[int | None] | None = None, max_skew: float = MAX_SKEW
) -> tuple[Target, ...] | None:
    """One person's targets whose label is a target in every view, as the first such view has them.

    `face_ids` names the person in each view, or None where they are not seen; without it, no view may hold
    more than one face. A view with no cone has no say. With fewer than two left the answer is unknown: None.
    """
    require_same_moment(views, max_skew)
    if face_ids is not None and len(face_ids) != len(views):
        raise InputError(f"there are {len(face_ids)} face_ids for {len(views)} views")
    if face_ids is None and any(len(view.people) > 1 for view in views):
        raise InputError("a view holds several faces: give face_ids, or match them with a Room")
    seen: list[Attention] = [
        person
        for index, view in enumerate(views)
        for person in view.people
        if person.cone and (face_ids is None or person.face.id == face_ids[index])
    ]
    if len(seen) < 2:
        return None
    chances = [{target.object.label: target.chance for target in reversed(view.targets)} for view in seen[1:]]
    agreed = [target for target in seen[0].targets if all(target.object.label in view for view in chances)]
    return tuple(sorted(agreed, key=lambda t: -t.chance * math.prod(v[t.object.label] for v in chances)))


def require_same_moment(views: Sequence[Observation], max_skew: float) -> None:
    """Stills, which have no timestamps, are taken to be of one moment."""
    checks.number(max_skew, "max_skew", 0)
    if not isinstance(views, Sequence) or not all(isinstance(view, Observation) for view in views):
        raise InputError("views must be a list of what each camera's Observer.update returned")
    times = [view.timestamp for view in views if view.timestamp is not None]
    if times and len(times) < len(views):
        raise InputError("the cameras' clocks disagree: only some of the views have a timestamp")
    if times and max(times) - min(times) > max_skew:
        raise InputError(
            f"the cameras' clocks disagree: the views are {max(times) - min(times):.3f} s apart, and "
            f"max_skew is {max_skew:g} s"
        )
