"""Scripted drives: a list of (seconds, what the driver does), played at any frame rate."""

import random
from functools import cache
from itertools import cycle

import numpy as np
import pytest

import gazesdk
from gazesdk.camera import lens_for

FRAME_SIZE = (640, 480)
LENS = lens_for(None, *FRAME_SIZE)
KEYPOINTS = np.zeros((70, 2), np.float32)
MONITOR_INPUTS = ("speed_kmh", "objects", "ignition")


@cache
def face(
    gaze=(0, 0),
    head=None,
    eyes=0.9,
    mouth=0.05,
    at=(320, 240),
    size=120,
    id=0,
    reliable=True,
    hand=None,
    body=False,
    one_eye=False,
    lips=None,
):
    """`gaze` and `head` are from the camera's axis, so they do not change when the person leans.

    `body` is a head whose face is out of sight. `lips` is their height over their width.
    """
    keypoints = KEYPOINTS.copy()
    if lips:
        keypoints[48:60:3] = [(-20, 0), (0, -20 * lips), (20, 0), (0, 20 * lips)]
    if body:
        eyes, mouth, reliable = None, 0.0, False
    x, y = at
    view, axis = LENS.view_at(x, y), LENS.view_at(320, 240)
    closed = eyes is not None and eyes < 0.25
    head = gaze if head is None else head
    source = "head" if closed or eyes is None else "eyes"
    vector = axis.vector_of(*(gaze if source == "eyes" else head))
    return gazesdk.Face(
        id=id,
        box=(x - size / 2, y - size / 2, x + size / 2, y + size / 2),
        score=1.0,
        keypoints=keypoints,
        head=gazesdk.Head(*view.angles_along(axis.vector_of(*head)), 0.0, "body" if body else "face"),
        gaze=gazesdk.Gaze(*view.angles_along(vector), vector, view.to_camera[:, 2] * 600, 5.0, source),
        eyes=gazesdk.Eyes(eyes, None if one_eye else eyes, closed),
        mouth=mouth,
        reliable=reliable,
        hand=hand,
    )


class Drive:
    """A step's options are those of `face` and of `update`, and: `others` (more faces' options), `absent`
    (no driver in the frame), `no_frame` (the app says so) and `gap` (the app says nothing).
    A list of steps in place of one gives a frame of each in turn."""

    def __init__(self, rate, jitter, script, **options):
        self.monitor = gazesdk.DriverMonitor(**options)
        self.states, self.now = [], 0.0
        self._rate, self._jitter, self._frame, self._random = rate, jitter, 0, random.Random(1)
        self.play(*script)

    def play(self, *script):
        for seconds, steps in script:
            turns = cycle(steps if isinstance(steps, list) else [steps])
            self.now += seconds
            while (time := self._next_time()) < self.now - 1e-9:
                self._frame, step = self._frame + 1, next(turns)
                if not step.get("gap"):
                    self.states.append(self._update(time, dict(step)))
        return self

    def _next_time(self):
        return (self._frame + self._jitter * self._random.uniform(-1, 1)) / self._rate

    def _update(self, time, step):
        inputs = {name: step.pop(name) for name in MONITOR_INPUTS if name in step}
        if step.pop("no_frame", False):
            return self.monitor.update(None, timestamp=time, **inputs)
        faces = [face(**other) for other in step.pop("others", ())]
        if not step.pop("absent", False):
            faces.append(face(**step))
        result = gazesdk.Result(tuple(faces), faces[0] if faces else None, time, 0, FRAME_SIZE)
        return self.monitor.update(result, **inputs)

    @property
    def raised(self):
        """When each kind was first raised."""
        return {alert.kind: alert.since for state in reversed(self.states) for alert in state.alerts}

    @property
    def causes(self):
        """What each kind was first raised for."""
        return {alert.kind: alert.cause for state in reversed(self.states) for alert in state.alerts}

    def times_with(self, *kinds):
        return [
            state.timestamp for state in self.states if any(alert.kind in kinds for alert in state.alerts)
        ]

    @property
    def last(self):
        return self.states[-1]

    @property
    def active(self):
        return [alert.kind for alert in self.last.alerts]


@pytest.fixture(params=[(10, 0), (30, 0), (60, 0), (20, 0.4)], ids=["10fps", "30fps", "60fps", "jitter"])
def drive(request):
    return lambda *script, **options: Drive(*request.param, script, **options)


@pytest.fixture
def long_drive():
    """At one frame rate, for stories that last minutes."""
    return lambda *script, **options: Drive(10, 0, script, **options)


@pytest.fixture
def drive_at():
    return lambda rate, *script, **options: Drive(rate, 0, script, **options)


@pytest.fixture
def make_face():
    return face
