"""Seeded random timelines: dropped frames, lost faces, stops, and 1 to 120 frames a second."""

import os
import random
from typing import NamedTuple

import pytest

import gazesdk
from gazesdk.driver import Cause, Level

SEEDS = range(int(os.environ.get("GAZESDK_TIMELINES", 60)))
RATES = (1, 2, 3, 5, 10, 15, 30, 60, 120)
FACES = {
    "road": {},
    "shut": {"eyes": 0.05},
    "slack": {"eyes": 0.05, "mouth": 0.4},
    "yawn": {"eyes": 0.05, "mouth": 0.8},
    "rubbing": {"eyes": 0.05, "hand": "eyes"},
    "nodding": {"eyes": 0.05, "head": (0, -30)},
    "aside": {"gaze": (45, 0)},
    "lap": {"gaze": (0, -45)},
    "behind": {"body": True, "head": (130, 0)},
    "covered": {"body": True},
    "lenses": {"eyes": None},
}
SHUT = {name for name, face in FACES.items() if face.get("eyes") == 0.05}
OPEN, BLIND = {"road", "aside", "lap"}, ["absent", "no_frame", "nothing"]
BY_SHUT_EYES = {Cause.EYES_SHUT, Cause.EYES_SHUT_THEN_UNSEEN}


class Frame(NamedTuple):
    time: float
    shows: str
    moving: bool
    state: gazesdk.DriverState


def play(seed, scenes, make_face):
    """Gives the frame rate and the frames."""
    rng = random.Random(seed)
    rate, loss = RATES[seed % len(RATES)], rng.choice([0, 0, 0.05, 0.2])
    monitor, frames, time = gazesdk.DriverMonitor(forward=(0, 0)), [], 0.0
    while time < 150 and len(frames) < 3000:
        scene, end = rng.choice(scenes), time + rng.choice([0.2, 1, 4, 14]) * rng.uniform(0.5, 1.5)
        speed = rng.choice([None, 80, 80, 30, 8, 0])
        while time < end:
            shows = rng.choice(BLIND) if rng.random() < loss else scene
            if shows == "strays":
                shows = "shut" if rng.random() < 0.2 and frames and frames[-1].shows == "lenses" else "lenses"
            if shows != "nothing":
                faces = (make_face(**FACES[shows]),) if shows in FACES else ()
                result = None if shows == "no_frame" else gazesdk.Result(faces, None, time, 0, (640, 480))
                frames.append(Frame(time, shows, speed != 0, monitor.update(result, speed, timestamp=time)))
            time += rng.uniform(0.8, 1.2) / rate
    return rate, frames


@pytest.mark.parametrize("seed", SEEDS)
def test_silence_and_alarms_need_evidence(seed, make_face):
    rate, frames = play(seed, [*FACES, *BLIND, "road", "road", "strays"], make_face)
    vouched = face_seen = frames[0].time
    shut_since = asleep_since = None
    for index, (time, shows, moving, state) in enumerate(frames):
        vouched = time if shows == "road" or not moving else vouched
        assert state.alerts or time - vouched < 10, f"silent at {time:.1f} s"
        face_seen = time if shows in FACES else face_seen
        assert state.alarm is not Level.CRITICAL or time - face_seen < 60

        unbroken = index and time - frames[index - 1].time < 1.3 / rate
        asleep = moving and shows in SHUT
        asleep_since = (asleep_since if unbroken and asleep_since is not None else time) if asleep else None
        if asleep and time - asleep_since > 6.2 + 2 / rate:
            assert state.alarm is Level.CRITICAL, f"a sleeper is missed at {time:.1f} s"

        # Eyes seen open for a while end a closure.
        if shows in SHUT and shut_since is None:
            shut_since = time
        opened = [
            frame for frame in frames[max(index - rate // 4 - 1, 0) : index + 1] if frame.shows not in OPEN
        ]
        shut_since = shut_since if opened else None
        for alert in state.alerts:
            if alert.since == time and alert.cause in BY_SHUT_EYES:
                limit = getattr(gazesdk.driver.Settings().eyes, alert.kind)
                assert shut_since is not None, f"{alert.kind} with no shut eyes at {time:.1f} s"
                assert time - shut_since >= limit - max(0.3, 1.25 / rate), (
                    f"{alert.kind} early at {time:.1f} s"
                )


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_eyes_that_are_never_seen_shut_for_long_raise_no_closure(seed, make_face):
    _, frames = play(seed, [*sorted(OPEN), *BLIND, "behind", "covered", "lenses", "strays"], make_face)
    for time, _, _, state in frames:
        causes = {alert.cause for alert in state.alerts}
        assert not causes & {*BY_SHUT_EYES, Cause.PERCLOS, Cause.LONG_BLINKS}, f"at {time:.1f} s"
