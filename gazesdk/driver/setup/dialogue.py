"""Talks to the installer, in plain lines that suit a terminal over SSH."""

import sys
import time
from collections.abc import Iterator
from statistics import fmean

from msgspec.structs import astuple

from gazesdk.driver.settings import Settings
from gazesdk.driver.setup.cab import MIRRORS, with_mirror
from gazesdk.driver.setup.mounting import Check, Verdict
from gazesdk.driver.setup.survey import Survey
from gazesdk.driver.state import Zone
from gazesdk.io.feed import Sighting
from gazesdk.io.watchdog import Outage

TURNING_SECONDS, LOOK_SECONDS = 1.5, 2.5  # after Enter: to find the mirror, and then to hold the look
TRIES = 3
BELL = "\a"


def look(sightings: Iterator[Sighting | Outage], seconds: float) -> Survey:
    time.sleep(TURNING_SECONDS)
    next(sightings)  # it may be from before the turn
    return Survey.take(sightings, seconds)


def ask_for_mirrors(sightings: Iterator[Sighting | Outage], road: Survey, settings: Settings) -> Settings:
    for mirror, words in MIRRORS.items():
        if mirror is Zone.REAR_MIRROR and settings.cabin.vehicle == "truck":
            continue
        for _ in range(TRIES):
            if not ask(f"Have the driver look at {words} until the bell"):
                break
            glance = look(sightings, LOOK_SECONDS)
            if measured := with_mirror(settings, mirror, road.results, glance.results):
                settings, (yaw, pitch) = measured, map(fmean, astuple(measured.zones[mirror]))
                steering = f"; the steering is on the {settings.cabin.steering}"
                seen = f"{abs(yaw):.0f}° aside and {abs(pitch):.0f}° {'up' if pitch > 0 else 'down'}"
                show(
                    Check(
                        mirror.words.lower(),
                        Verdict.PASS,
                        seen + steering * (mirror is Zone.PASSENGER_MIRROR),
                    ),
                    bell=True,
                )
                break
            advice = "no steady look that way was seen: turn the head as when driving. The zone is unchanged"
            show(Check(mirror.words.lower(), Verdict.WEAK, advice), bell=True)
    return settings


def ask(request: str) -> bool:
    """False if the installer skips it, or there is nobody to answer."""
    try:
        return input(f"{request}. Enter starts, S skips: ").strip().lower() not in ("s", "skip")
    except EOFError:
        print()
        return False


def show(check: Check, bell: bool = False) -> None:
    print(
        f"{check.verdict.value}  {check.name:<17}  {check.words}{BELL * (bell and sys.stdout.isatty())}",
        flush=True,
    )
