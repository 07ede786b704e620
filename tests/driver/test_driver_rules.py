"""Each rule just under and just over its threshold, at 10, 30 and 60 frames a second and with jitter."""

from types import SimpleNamespace

import pytest

import gazesdk
from gazesdk.driver import Level

ROAD, SHUT, WIDE = {}, {"eyes": 0.05}, {"mouth": 0.8}
ASIDE, LIZARD = {"gaze": (40, 12)}, {"gaze": (30, 0), "head": (0, 0)}
LAP, MIRROR, INSTRUMENTS = {"gaze": (0, -45)}, {"gaze": (45, -5)}, {"gaze": (0, -22)}
HIDDEN, DARK_LENSES = {"absent": True}, {"eyes": None}
AT_EAR = {"objects": [SimpleNamespace(label="Cell Phone", box=(370, 200, 410, 290))]}
LONG, SHORT, DOWN = "long_distraction", "short_distraction", "looking_down"
MARGIN = 0.1


def at(speed, step):
    return step | {"speed_kmh": speed}


@pytest.mark.parametrize(
    ("kind", "threshold", "step", "earlier"),
    [
        ("microsleep", 1, SHUT, set()),
        ("sleep", 3, SHUT, {"microsleep"}),
        ("unresponsive", 6, SHUT, {"microsleep", "sleep"}),
        ("yawn", 2, WIDE, set()),
        ("yawn", 3, {"mouth": 0.52}, set()),
        (LONG, 3, ASIDE, set()),
        (LONG, 3, LIZARD, set()),
        (LONG, 3, MIRROR, set()),
        (LONG, 3, at(20, ASIDE), set()),
        (LONG, 3, ASIDE | DARK_LENSES, set()),
        ("unresponsive", 6, ASIDE, {LONG}),
        (DOWN, 3.5, LAP, {LONG}),
        (DOWN, 3.5, at(50, LAP), {LONG}),
        (DOWN, 3.5, {"gaze": (60, -20)}, {LONG}),  # below the tilted plane, though above 30 degrees down
        ("phone", 2, AT_EAR, set()),
        ("degraded", 8, HIDDEN, set()),
        ("degraded", 8, DARK_LENSES, set()),
    ],
)
def test_threshold(drive, kind, threshold, step, earlier):
    assert set(drive((2, ROAD), (threshold - MARGIN, step), (3, ROAD), forward=(0, 0)).raised) == earlier
    over = drive((2, ROAD), (threshold + MARGIN, step), (3, ROAD), forward=(0, 0))
    assert set(over.raised) == earlier | {kind}
    assert over.raised[kind] == pytest.approx(2 + threshold, abs=MARGIN)
    assert not over.active


@pytest.mark.parametrize(("seconds", "raised"), [(5.9, False), (6.1, True)])
def test_looking_down_takes_longer_under_50_kmh(drive, seconds, raised):
    assert (DOWN in drive((2, ROAD), (seconds, at(49, LAP)), (1, ROAD)).raised) == raised


@pytest.mark.parametrize(("pitch", "raised"), [(-29, False), (-31, True)])
def test_the_plane_is_tilted_30_degrees(drive, pitch, raised):
    assert (DOWN in drive((1, ROAD), (4, {"gaze": (0, pitch)}), forward=(0, 0)).raised) == raised


@pytest.mark.parametrize(("exit_seconds", "raised"), [(0.05, True), (0.3, False)])
def test_a_brief_exit_does_not_reset_looking_down(drive, exit_seconds, raised):
    assert (DOWN in drive((2, ROAD), (2, LAP), (exit_seconds, ROAD), (1.7, LAP)).raised) == raised


@pytest.mark.parametrize(("dip", "raised"), [(0.4, {"yawn"}), (0.6, set())])
def test_a_yawn_survives_a_dip(drive, dip, raised):
    assert set(drive((1.2, WIDE), (dip, ROAD), (1.2, WIDE)).raised) == raised


@pytest.mark.parametrize(("last", "raised"), [(1.8, set()), (2.2, {SHORT})])
@pytest.mark.parametrize(("glance", "extra"), [(ASIDE, set()), (LAP, {"phone"})])
def test_short_distraction_and_phone(drive, glance, extra, last, raised):
    trip = drive((2, ROAD), *[(2, glance), (1, ROAD)] * 4, (last, glance), (2.2, ROAD))
    assert set(trip.raised) == (raised and raised | extra)
    assert not trip.active


@pytest.mark.parametrize(("back", "raised"), [(1.9, {SHORT}), (2.1, set())])
def test_two_seconds_on_the_road_reset_short_distraction(drive, back, raised):
    assert set(drive((2, ROAD), *[(2.5, ASIDE), (back, ROAD)] * 5).raised) == raised


@pytest.mark.parametrize(("away", "raised"), [(0.7, set()), (1.0, {SHORT})])
def test_short_distraction_forgets_after_30_seconds(drive, away, raised):
    assert set(drive((2, ROAD), *[(away, ASIDE), (1.7, ROAD)] * 18).raised) == raised


@pytest.mark.parametrize(("glance", "raised"), [(MIRROR, set()), (INSTRUMENTS, set()), (ASIDE, {SHORT})])
def test_mirrors_and_instruments_get_grace(drive, glance, raised):
    assert set(drive((2, ROAD), *[(1.2, glance), (1, ROAD)] * 13, forward=(0, 0)).raised) == raised


@pytest.mark.parametrize(("shut", "raised"), [(0.7, set()), (0.8, {"drowsy"})])
def test_drowsy_needs_15_percent_of_a_full_minute(drive, shut, raised):
    trip = drive(*[(5 - shut, ROAD), (shut, SHUT)] * 13)
    assert set(trip.raised) == raised
    assert trip.last.perclos == pytest.approx(shut / 5, abs=0.006)
    assert all(state.perclos is None for state in trip.states if state.timestamp < 59.9)


def test_drowsy_ends_well_below_where_it_starts(long_drive):
    trip = long_drive(*[(4.1, ROAD), (0.9, SHUT)] * 13, *[(4.3, ROAD), (0.7, SHUT)] * 13)
    assert trip.active == ["drowsy"]
    assert not trip.play((20, ROAD)).active


@pytest.mark.parametrize(("seconds", "raised"), [(1.3, set()), (1.6, {"degraded"})])
def test_no_picture(drive, seconds, raised):
    trip = drive((1, ROAD), (seconds, {"no_frame": True}), (1, ROAD))
    assert set(trip.raised) == raised
    assert not trip.active


def test_case_16_eyes_shut_with_the_head_upright_from_the_first_frame(drive):
    assert drive((3.2, SHUT)).raised == pytest.approx({"microsleep": 1, "sleep": 3}, abs=0.11)


@pytest.mark.parametrize("away", [ASIDE, MIRROR])
def test_case_17_a_flick_back_every_two_seconds(drive, away):
    assert set(drive((2, ROAD), *[(1.7, away), (0.3, ROAD)] * 7, (1, away)).raised) == {SHORT}


@pytest.mark.parametrize("level", [0.55, 1.0])
def test_case_18_short_blinks_are_counted_for_any_person(drive, level):
    trip = drive(*[(2.87, {"eyes": level}), (0.13, SHUT)] * 10, (0.2, {"eyes": level}))
    assert trip.last.blinks_per_minute == pytest.approx(20, abs=0.5)
    assert trip.last.blink_seconds == pytest.approx(0.13, abs=0.035)
    assert trip.last.openness == pytest.approx(1, abs=0.03)
    assert not trip.raised


@pytest.mark.parametrize("nothing", [{"gap": True}, {"no_frame": True}])
def test_a_gap_is_neither_sleep_nor_attention(drive, nothing):
    assert set(drive((2, ROAD), (0.3, SHUT), (9, nothing), (0.3, SHUT)).raised) <= {"degraded"}
    assert LONG in drive((2, ROAD), (2, ASIDE), (9, nothing), (1.3, ASIDE)).raised


@pytest.mark.parametrize("cover", [HIDDEN, DARK_LENSES, {"no_frame": True}])
def test_hiding_does_not_clear_an_alert(drive, cover):
    assert drive((2, ROAD), (3.5, SHUT), (10, cover)).active == ["sleep", "microsleep", "degraded"]


def test_dark_glasses_do_not_hold_an_alarm_for_ever(long_drive):
    assert long_drive((2, ROAD), (1.5, SHUT), (35, DARK_LENSES)).active == ["degraded"]


def test_noise_neither_ends_a_closure_nor_restarts_its_alert(drive):
    trip = drive((2, ROAD), *[(0.4, SHUT), (0.3, {"eyes": 0.3}), (0.4, SHUT), (0.05, ROAD)] * 3)
    assert trip.active == ["sleep", "microsleep"]
    assert trip.last.alerts[1].since == trip.raised["microsleep"]


def test_the_gaze_that_sinks_with_the_lids_is_no_glance(drive):
    trip = drive((2, ROAD), (0.2, LAP | {"eyes": 0.4}), (0.2, SHUT), (1, ROAD))
    assert {state.zone for state in trip.states} == {"road"}


def test_sleep_outranks_distraction(drive):
    trip = drive((2, ROAD), (3.2, ASIDE), (3.2, ASIDE | SHUT))
    assert trip.active == ["sleep", "microsleep", LONG]
    assert trip.last.alarm is Level.CRITICAL


def test_a_yawn_excuses_squeezed_eyes_but_a_slack_jaw_does_not(drive):
    assert set(drive((2, ROAD), (5, WIDE | SHUT | {"head": (0, 35)}), (2, ROAD)).raised) == {"yawn"}
    assert drive((2, ROAD), (1.2, SHUT), (2, WIDE | SHUT)).raised["sleep"] == pytest.approx(5, abs=MARGIN)
    assert "sleep" in drive((2, ROAD), (9.5, WIDE | SHUT)).raised


def test_a_peek_during_a_long_yawn_shows_that_the_driver_is_awake(make_face):
    monitor = gazesdk.DriverMonitor(forward=(0, 0))
    frames = [ROAD] * 60 + [SHUT] * 15 + [WIDE | SHUT] * 80 + [WIDE] * 2 + [WIDE | SHUT] * 90 + [ROAD] * 30
    results = (
        gazesdk.Result((make_face(**face),), None, n / 30, 0, (640, 480)) for n, face in enumerate(frames)
    )
    assert {alert.kind for result in results for alert in monitor.update(result, 80).alerts} == {"yawn"}


def test_a_blink_before_a_yawn_is_not_added_to_one_after_it(drive):
    assert set(drive((2, ROAD), (0.6, SHUT), (3, WIDE), (1.2, SHUT), (1, ROAD)).raised) == {"yawn"}


def test_a_yawn_that_falters_is_one_alert(drive):
    trip = drive((2.5, WIDE), (0.8, ROAD), (2.5, WIDE))
    assert trip.last.alerts[0].since == trip.raised["yawn"]


def test_a_covered_yawn_is_a_yawn(drive):
    assert set(drive((2, ROAD), (1, WIDE), (3, HIDDEN), (2, ROAD)).raised) == {"yawn"}


def test_a_blink_does_not_make_speech_a_yawn(drive):
    assert not drive((1, ROAD), (0.2, SHUT | {"mouth": 0.45}), (4, {"mouth": 0.45})).raised


def test_talking_is_no_yawn(drive):
    assert not drive(*[(0.3, {"mouth": 0.55}), (0.2, {"mouth": 0.2})] * 12).raised


@pytest.mark.parametrize("thing", [("cup", (370, 200, 410, 290)), ("cell phone", (60, 200, 100, 290))])
def test_only_a_phone_at_the_drivers_face_counts(drive, thing):
    assert not drive((4, {"objects": [SimpleNamespace(label=thing[0], box=thing[1])]})).raised


def test_distraction_starts_at_20_kmh_and_sleep_does_not(drive):
    assert not drive((2, ROAD), (7.5, at(19, LAP)), (1, at(19, ROAD)), (7.5, at(19, LAP))).raised
    assert set(drive((2, ROAD), (12, at(19, LAP))).raised) == {"degraded"}  # but it is never silent for 10 s
    assert "sleep" in drive((3.5, at(5, SHUT))).raised
    assert drive((2, ROAD), (3.2, at(30, ASIDE)), (1, at(10, ASIDE))).active == [LONG]


@pytest.mark.parametrize(
    ("inputs", "silent"),
    [
        ({"speed_kmh": 0}, True),
        ({"ignition": False}, True),
        ({"speed_kmh": float("nan")}, False),
        ({"speed_kmh": -8}, False),
        ({"speed_kmh": 60, "ignition": False}, False),
    ],
)
def test_only_a_confirmed_standstill_silences(drive, inputs, silent):
    trip = drive((3.5, SHUT), (1, SHUT | inputs))
    assert (trip.last.alarm is None) == (not trip.active) == silent


def test_one_stray_zero_is_no_standstill(drive):
    assert all(state.alarm for state in drive((2, SHUT), (0.2, at(0, SHUT)), (0.2, SHUT)).states[-5:])


def test_a_dead_camera_is_logged_but_silent_at_a_standstill(drive):
    trip = drive((3, {"no_frame": True, "speed_kmh": 0}))
    assert (trip.active, trip.last.alarm) == (["degraded"], None)


def test_glare_that_comes_and_goes_is_not_degraded(long_drive):
    assert long_drive((2, ROAD), *[(0.4, DARK_LENSES), (0.6, ROAD)] * 10).raised == {}
    assert long_drive((2, ROAD), *[(0.9, DARK_LENSES), (0.1, ROAD)] * 10).active == ["degraded"]
