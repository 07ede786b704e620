"""Who the driver is, where the road is, and what lies around it."""

import json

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


def test_a_first_look_into_the_camera_gives_way_when_only_the_eyes_move_on(drive):
    trip = drive((2, {"gaze": (5, 0), "head": (20, 0)}), (8, {"gaze": (38, 0), "head": (20, 0)}))
    assert (trip.last.zone, trip.raised) == ("road", {})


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


BLINKING = [ROAD] * 38 + [SHUT] * 2
SHIRT = {"at": (480, 400), "size": 110, "id": 5}


def blinking(step):
    return [step | each for each in BLINKING]


@pytest.mark.parametrize("side", [None, "image_right"])
@pytest.mark.parametrize("shirt_first", [0, 5])
def test_a_face_on_the_shirt_is_not_the_driver(long_drive, side, shirt_first):
    cabin = RIGHT | {"others": [SHIRT]}
    trip = long_drive((shirt_first, cabin | {"absent": True}), (5, cabin), driver_side=side)
    assert not trip.raised
    assert "sleep" in trip.play((3.2, cabin | SHUT)).raised
    assert trip.play((90, cabin | {"absent": True})).active == ["degraded"]


@pytest.mark.parametrize("behind", [(430, 160), (460, 110)])
def test_a_passenger_over_the_drivers_shoulder_is_not_the_driver(long_drive, behind):
    cabin = RIGHT | {"others": [{"at": behind, "size": 85, "id": 8}]}
    assert long_drive((10, blinking(cabin)), driver_side="image_right").last.driver.id == 0


@pytest.mark.parametrize("alone", [3, 100])
def test_a_rear_passenger_who_is_seen_first_gives_way(long_drive, alone):
    cabin = RIGHT | {"others": [BEHIND | {"eyes": 0.9, "gaze": (-30, 20)}]}
    trip = long_drive((alone, cabin | {"absent": True}), (11, cabin), (5, cabin))
    assert (trip.last.driver.id, trip.last.zone, trip.raised) == (0, "road", {})


@pytest.mark.parametrize(("alone", "causes"), [(4, {"degraded": "ambiguous_driver"}), (15, {})])
def test_a_short_head_start_does_not_settle_who_drives(long_drive, alone, causes):
    cabin = RIGHT | {"others": [SLEEPER]}
    trip = long_drive((alone, RIGHT), (10, cabin))
    assert trip.causes == causes
    assert "sleep" in trip.play((3.2, cabin | SHUT)).raised


@pytest.mark.parametrize("side", [None, "image_right"])
@pytest.mark.parametrize("poster", [{"at": (600, 220)}, {"at": (480, 70)}])
def test_a_picture_gives_way_to_a_face_that_blinks(long_drive, side, poster):
    cabin = RIGHT | {"others": [poster | {"id": 5}]}
    trip = long_drive((35, blinking(cabin)), driver_side=side)
    assert (trip.last.driver.id, trip.active) == (0, [])


def test_a_sleeper_does_not_give_way_to_a_lively_passenger(long_drive):
    lively = [RIGHT | SHUT | {"others": [SLEEPER | {"eyes": 0.9} | each]} for each in BLINKING]
    trip = long_drive((15, blinking(RIGHT)), (150, lively))
    assert (trip.last.driver.id, trip.active[:2]) == (0, ["unresponsive", "sleep"])


@pytest.mark.parametrize(
    ("frames", "causes"),
    [
        ([ROAD, {"at": (323, 238), "gaze": (2, -1)}], {"degraded": "lifeless_face"}),
        (BLINKING, {}),
        ([ROAD] * 300 + [{"head": (7, 0)}] * 300, {}),
    ],
)
def test_a_face_that_neither_blinks_nor_moves_is_not_watched(long_drive, frames, causes):
    trip = long_drive((118, frames))
    assert not trip.raised
    assert trip.play((5, frames)).causes == causes
    assert not trip.play((6, BLINKING)).active


def test_a_head_that_falls_faster_than_it_is_tracked_is_still_the_drivers(drive):
    left_behind = {"eyes": None, "others": [SHUT | {"at": (320, 340), "id": 1}]}
    fall = [(0.1, left_behind), (0.3, SHUT | {"at": (320, 390), "id": 1}), (6.3, {"absent": True})]
    assert "unresponsive" in drive((5, ROAD), *fall).raised


def test_a_head_that_leaves_by_the_pictures_edge_is_not_just_out_of_view(long_drive):
    trip = long_drive((5, {"at": (100, 240)}), (0.1, SHUT | {"at": (58, 240)}), (6.3, {"absent": True}))
    assert "unresponsive" in trip.raised


def test_a_seat_that_has_moved_in_the_picture_is_found_again(long_drive):
    trip = long_drive((20, ROAD), (35, {"at": (170, 300), "id": 3}))
    assert (trip.last.driver.id, trip.active) == (3, [])


@pytest.mark.parametrize("road", [(40, 0), (-45, -12), (5, 30)])
def test_a_chat_while_parked_does_not_stay_the_road(long_drive, road):
    trip = long_drive((120, BLINKING), (40, blinking(looks(*road))))
    assert 135 < trip.times_with(LONG, "short_distraction")[-1] < 139
    assert trip.last.gaze == pytest.approx((0, 0), abs=1)
    assert LONG in trip.play((3.3, ROAD)).active


@pytest.mark.parametrize(
    "frames",
    [
        [looks(35, -10)],
        blinking(looks(35, -10)) + [ROAD] * 4,
        blinking(looks(0, -24)),
        blinking(looks(70, 0)),
        [looks(35, 0) | {"eyes": None}],
    ],
    ids=["a stare", "glances back", "lower", "too far aside", "eyes unseen"],
)
def test_a_distraction_does_not_become_the_road(long_drive, frames):
    trip = long_drive((90, BLINKING), (45, frames))
    assert "short_distraction" in trip.active
    assert trip.play((3, ROAD)).last.gaze == pytest.approx((0, 0), abs=1)


def test_what_was_learned_can_be_restored(long_drive):
    driver = {"gaze": (30, 10), "head": (10, 5), "eyes": 0.6}
    stored = json.loads(json.dumps(long_drive((30, driver)).monitor.learned()))
    trip = long_drive()
    trip.monitor.restore(stored)
    assert trip.monitor.learned() == stored
    last = trip.play((0.1, driver)).last
    assert (*last.gaze, last.openness, last.calibrated) == pytest.approx((0, 0, 1, True), abs=0.02)
    assert trip.play((1, driver | {"eyes": None})).last.zone == "road"
    assert LONG in trip.play((3.2, ROAD)).raised
    trip.monitor.restore(gazesdk.DriverMonitor().learned())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "version 2"),
        ({"eye_level": float("nan")}, "eye_level"),
        ({"road": {}}, "road"),
        ({"road": print}, "restore"),
    ],
)
def test_a_bad_learned_state_is_refused(change, words):
    with pytest.raises(gazesdk.InputError, match=words):
        gazesdk.DriverMonitor().restore(gazesdk.DriverMonitor().learned() | change)


def test_a_head_whose_face_was_never_seen_keeps_the_seat_from_nobody(long_drive):
    passenger = {"at": (170, 220), "id": 7, "head": (-90, -30), "body": True}
    trip = long_drive((15, {"absent": True, "others": [passenger]}), (5, RIGHT | {"others": [passenger]}))
    assert (trip.last.driver, trip.active) == (None, ["degraded"])


def test_a_turn_from_a_road_that_was_never_found_is_no_critical_alarm(long_drive):
    aside = {"head": (70, -15), "body": True}
    assert "unresponsive" not in long_drive((30, aside)).raised
    assert "unresponsive" in long_drive((3, ROAD), (7, aside)).raised
    assert "unresponsive" in long_drive((7, {"head": (0, -70), "body": True})).raised
