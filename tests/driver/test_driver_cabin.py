"""Who the driver is, where the road is, and what lies around it."""

import pytest

import gazesdk
from gazesdk.driver import Settings
from gazesdk.driver.settings import Cabin

ROAD, SHUT, LONG = {}, {"eyes": 0.05}, "long_distraction"
RIGHT = {"at": (470, 220)}
SLEEPER = {"at": (170, 220), "id": 7, "eyes": 0.05}
BEHIND = {"at": (560, 170), "size": 60, "id": 8, "eyes": 0.05}
FULL_CAR = {"others": [SLEEPER, BEHIND]}


def looks(yaw, pitch):
    return {"gaze": (yaw, pitch)}


@pytest.mark.parametrize("side", ["image_right", (320, 0, 640, 480), (0.5, 0, 1, 1)])
def test_a_passenger_never_takes_over(long_drive, side):
    trip = long_drive((5, RIGHT | FULL_CAR), (90, FULL_CAR | {"absent": True}), driver_side=side)
    assert set(trip.raised) == {"degraded"}
    assert trip.play((2, RIGHT | FULL_CAR | {"id": 3})).last.driver.id == 3
    assert not trip.active


@pytest.mark.parametrize(("side", "id"), [("image_left", 7), ("image_right", 0), ("centre", 9)])
def test_each_side_picks_its_seat(long_drive, side, id):
    others = [SLEEPER, {"at": (320, 220), "id": 9}]
    assert long_drive((1, RIGHT | {"others": others}), driver_side=side).last.driver.id == id


def test_the_driver_displaces_a_rear_passenger_who_was_found_first(drive):
    trip = drive(
        (0.5, {"absent": True, "others": [BEHIND]}), (3, RIGHT | FULL_CAR), driver_side="image_right"
    )
    assert trip.last.driver.id == 0
    assert not trip.active


@pytest.mark.parametrize("alone", [0, 0.5])
def test_two_possible_drivers_are_not_guessed_between(drive, alone):
    only_passenger = {"absent": True, "others": [SLEEPER]}
    trip = drive((alone, only_passenger), (3, RIGHT | FULL_CAR), (10, only_passenger))
    assert set(trip.raised) == {"degraded"}
    assert trip.last.driver is None
    assert "driver_side" in trip.last.alerts[0].reason


def test_a_back_seat_or_a_late_passenger_leaves_no_doubt(drive):
    trip = drive((3, RIGHT | {"others": [BEHIND]}), (3, RIGHT | FULL_CAR), (4, FULL_CAR | {"absent": True}))
    assert not trip.raised
    assert trip.play((0.5, RIGHT | FULL_CAR | {"id": 2})).last.driver.id == 2


@pytest.mark.parametrize("leaving", [looks(-70, 0) | {"reliable": False}, looks(0, -25), {"at": (320, 330)}])
def test_turning_or_ducking_out_of_view_is_looking_away(drive, leaving):
    trip = drive((3, ROAD), (0.3, leaving), (9, {"absent": True}))
    assert set(trip.raised) == {LONG, "unresponsive"}
    assert trip.raised[LONG] == pytest.approx(6, abs=0.45)


@pytest.mark.parametrize("road", [(35, -10), (-40, 0), (0, 25)])
def test_the_road_is_learned_wherever_the_camera_is(drive, road):
    ahead, aside = looks(*road), looks(road[0] - 30, road[1])
    trip = drive((0.6, looks(0, 0) | {"head": (road[0] / 2, road[1] / 2)}), (15, ahead))
    assert not trip.last.calibrated
    assert trip.play((10, ahead)).last.calibrated
    assert trip.last.gaze == pytest.approx((0, 0), abs=1)
    assert not trip.raised
    assert set(trip.play((3.2, aside)).raised) == {LONG}


@pytest.mark.parametrize(("before", "turn"), [(1.2, (-40, 0)), (0.2, (50, 0)), (0, (65, 0)), (0, (0, -45))])
def test_a_clear_turn_is_caught_in_the_first_seconds(drive, before, turn):
    assert drive((before, ROAD), (3.3, looks(*turn))).raised[LONG] == pytest.approx(before + 3, abs=0.15)


def test_a_wrong_first_guess_heals(long_drive):
    trip = long_drive((1.5, looks(-10, 0)), (50, looks(35, 0)))
    assert (trip.last.zone, trip.active) == ("road", [])


@pytest.mark.parametrize("road", [(0, 0), (0, 25)])
def test_a_lap_is_never_learned(long_drive, road):
    trip = long_drive((4, looks(*road)), (400, looks(0, road[1] - 40)))
    assert trip.last.zone == "lap"
    assert trip.play((3, looks(*road))).last.gaze == pytest.approx((0, 0), abs=1)


def test_a_slow_droop_is_never_learned(long_drive):
    sinking = [(20, {"gaze": (0, -step), "eyes": 0.9 - step / 100}) for step in range(41)]
    last = long_drive((30, ROAD), *sinking).last
    assert last.gaze[1] < -33
    assert last.openness == pytest.approx(0.5 / 0.9, abs=0.02)


def test_nothing_is_learned_while_parked(long_drive):
    trip = long_drive((60, looks(-45, 0) | {"speed_kmh": 0}), (10, looks(10, 0) | {"speed_kmh": 60}))
    assert (trip.last.zone, trip.raised) == ("road", {})


def test_a_stop_starts_calibration_again(long_drive):
    other = {"gaze": (5, -14), "eyes": 0.6, "speed_kmh": 60, "id": 4}
    trip = long_drive((60, ROAD), (15, {"absent": True, "speed_kmh": 0}), (1, other))
    assert not trip.last.calibrated
    last = trip.play((30, other)).last
    assert (last.calibrated, trip.raised) == (True, {})
    assert (*last.gaze, last.openness) == pytest.approx((0, 0, 1), abs=0.05)


@pytest.mark.parametrize("forward", [None, (0, 0)])
def test_leaning_does_not_move_the_road(long_drive, forward):
    trip = long_drive((30, ROAD), (5, {"at": (560, 300)}), forward=forward)
    assert abs(trip.last.driver.gaze.yaw) > 20
    assert trip.last.gaze == pytest.approx((0, 0), abs=0.5)


def test_forward_is_in_the_angles_that_the_tracker_gives(long_drive, make_face):
    gaze = make_face(gaze=(10, 5), at=(540, 120)).gaze
    trip = long_drive((1, {"gaze": (10, 5), "at": (540, 120)}), forward=(gaze.yaw, gaze.pitch))
    assert trip.last.gaze == pytest.approx((0, 0), abs=0.1)


def test_a_rolled_camera_is_levelled(long_drive):
    settings = Settings(cabin=Cabin(camera_roll=90, forward=(0, 0)))
    assert long_drive((1, looks(-45, 0)), settings=settings).last.gaze == pytest.approx((0, -45), abs=0.1)


def test_dark_glasses_fall_back_on_how_this_driver_holds_their_head(long_drive):
    trip = long_drive((30, {"gaze": (35, 0), "head": (8, 0)}), (6, {"head": (8, 0), "eyes": None}))
    assert (trip.last.zone, trip.raised) == ("road", {})


@pytest.mark.parametrize(("steering", "inboard"), [("left", -1), ("right", 1)])
@pytest.mark.parametrize(
    ("vehicle", "yaw", "pitch", "zone"),
    [
        ("car", 35, 15, "rear_mirror"),
        ("car", -45, -8, "driver_mirror"),
        ("car", 60, -5, "passenger_mirror"),
        ("car", 0, -18, "instruments"),
        ("car", 35, -30, "console"),
        ("car", 0, -50, "lap"),
        ("car", 85, -5, "passenger"),
        ("truck", 35, 15, "elsewhere"),
        ("truck", 0, -18, "road"),
        ("truck", 75, 8, "passenger_mirror"),
    ],
)
def test_zones(long_drive, steering, inboard, vehicle, yaw, pitch, zone):
    settings = Settings(cabin=Cabin(vehicle=vehicle, steering=steering, forward=(0, 0)))
    assert long_drive((0.2, looks(inboard * yaw, pitch)), settings=settings).last.zone == zone


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda m: m.update(gazesdk.Result((), None, None, 0, (9, 9))), "needs a timestamp"),
        (lambda m: m.update(None), "needs a timestamp"),
        (lambda m: m.update("frame"), "Tracker.infer"),
        (lambda m: m.update(None, "fast", timestamp=0), "speed_kmh"),
        (lambda m: [m.update(None, timestamp=t) for t in (5, 0)], "reset"),
        (lambda m: gazesdk.DriverMonitor("left"), "image_left"),
        (lambda m: gazesdk.DriverMonitor((9, 0, 1, 5)), "x0, y0"),
        (lambda m: gazesdk.DriverMonitor(forward=(0, float("nan"))), "forward"),
        (lambda m: gazesdk.DriverMonitor(forward=object()), "forward"),
    ],
)
def test_misuse_is_named(call, words):
    with pytest.raises(gazesdk.GazeError, match=words):
        call(gazesdk.DriverMonitor())
