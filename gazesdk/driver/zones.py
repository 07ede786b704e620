"""The parts of the cabin, as seen from the driver's seat. One table serves both sides of the road."""

from gazesdk.driver.settings import Area, Settings
from gazesdk.driver.state import Zone

CAR = {
    Zone.ROAD: Area(yaw=(-23, 23), pitch=(-16, 22)),
    Zone.INSTRUMENTS: Area(yaw=(-20, 18), pitch=(-28, -16)),
    Zone.REAR_MIRROR: Area(yaw=(23, 45), pitch=(5, 28)),
    Zone.DRIVER_MIRROR: Area(yaw=(-60, -33), pitch=(-20, 6)),
    Zone.PASSENGER_MIRROR: Area(yaw=(50, 70), pitch=(-15, 5)),
    Zone.CONSOLE: Area(yaw=(25, 55), pitch=(-50, -15)),
    Zone.LAP: Area(yaw=(-40, 40), pitch=(-90, -28)),
    Zone.PASSENGER: Area(yaw=(55, 130), pitch=(-45, 25)),
}
# The driver sits high over a wide cab, with tall mirrors and no view to the rear.
TRUCK = {
    Zone.ROAD: Area(yaw=(-23, 23), pitch=(-20, 20)),
    Zone.INSTRUMENTS: Area(yaw=(-22, 22), pitch=(-34, -20)),
    Zone.DRIVER_MIRROR: Area(yaw=(-65, -33), pitch=(-18, 18)),
    Zone.PASSENGER_MIRROR: Area(yaw=(55, 80), pitch=(-12, 15)),
    Zone.CONSOLE: Area(yaw=(25, 60), pitch=(-50, -15)),
    Zone.LAP: Area(yaw=(-40, 40), pitch=(-90, -34)),
    Zone.PASSENGER: Area(yaw=(60, 130), pitch=(-45, 25)),
}
ROAD = Zone.ROAD  # for every frame's use: a member of an enum is slow to look up
DRIVING_ZONES = frozenset({Zone.REAR_MIRROR, Zone.DRIVER_MIRROR, Zone.PASSENGER_MIRROR, Zone.INSTRUMENTS})
PHONE_ZONES = frozenset({Zone.LAP, Zone.PHONE_MOUNT})


class Zones:
    """Where areas overlap, a phone mount wins, then the road, then the first in the table."""

    def __init__(self, settings: Settings) -> None:
        areas = (TRUCK if settings.cabin.vehicle == "truck" else CAR) | settings.zones
        order = sorted(areas, key=lambda zone: zone is not Zone.PHONE_MOUNT)
        self._areas = [(zone, zone is Zone.ROAD, *areas[zone].yaw, *areas[zone].pitch) for zone in order]

    def at(self, yaw: float, pitch: float, road_margin: float = 0.0) -> Zone:
        for zone, is_road, left, right, bottom, top in self._areas:
            margin = road_margin if is_road else 0.0
            if left - margin <= yaw <= right + margin and bottom - margin <= pitch <= top + margin:
                return zone
        return Zone.ELSEWHERE
