"""Silence needs evidence, and so do alarms: one story for each way in which the eyes can be misread."""

import random

import pytest

import gazesdk
from gazesdk.driver import Cause, Level, Status

ROAD, SHUT, LENSES, ABSENT = {}, {"eyes": 0.05}, {"eyes": None}, {"absent": True}
CLOSURE, LONG = {"microsleep", "sleep", "unresponsive"}, "long_distraction"
FALLEN = {"at": (320, 400), "eyes": None}
AHEAD = (3, ROAD)


def about(seconds):
    return pytest.approx(seconds, abs=0.16)


@pytest.mark.parametrize("vanish", [ABSENT, LENSES, {"body": True, "head": (0, -60)}])
def test_eyes_that_shut_and_vanish_are_still_shut(drive, vanish):
    trip = drive(AHEAD, (0.6, SHUT), (4, vanish))
    assert (trip.raised["microsleep"], trip.raised["sleep"]) == (about(4), about(6))
    assert (trip.causes["sleep"], trip.last.status) == (Cause.EYES_SHUT_THEN_UNSEEN, Status.EYES_SHUT)
    assert not trip.play((3, ROAD)).active


@pytest.mark.parametrize("vanish", [ABSENT, LENSES])
def test_a_blink_is_not_carried_on_but_the_doubt_is_told_early(drive, vanish):
    assert drive(AHEAD, (0.25, SHUT), (12, vanish)).raised == {"degraded": about(4.5)}


@pytest.mark.parametrize("speed", [5, 80])
def test_a_sleeper_who_slumps_out_of_the_picture(drive, speed):
    fall = [(0.35, SHUT), (0.2, FALLEN), (7, ABSENT)]
    trip = drive(AHEAD, *[(seconds, step | {"speed_kmh": speed}) for seconds, step in fall])
    assert (trip.raised["sleep"], trip.raised["unresponsive"]) == (about(6), about(9))


@pytest.mark.parametrize(("speed", "earlier"), [(5, set()), (80, {LONG, "looking_down"})])
def test_a_blink_as_the_head_goes_down_is_a_look_down(drive, speed, earlier):
    wild = [{"body": True, "head": pose, "speed_kmh": speed} for pose in [(30, -68), (-100, -20), (60, -72)]]
    trip = drive(AHEAD, (0.1, SHUT), (0.1, SHUT | {"head": (0, -20)}), (5, wild))
    assert set(trip.raised) == earlier
    assert "unresponsive" in trip.play((1.3, wild)).raised


def test_a_sleeper_who_stays_slumped_in_view_is_never_given_up(long_drive):
    trip = long_drive(AHEAD, (0.6, SHUT), (150, {"body": True, "head": (10, -70)}))
    assert {state.alarm for state in trip.states if state.timestamp > 6.2} == {Level.CRITICAL}


@pytest.mark.parametrize("last_seen", [SHUT, {"gaze": (70, 0)}, {"gaze": (0, -45)}])
@pytest.mark.parametrize("gone", [ABSENT, {"no_frame": True}])
def test_an_empty_seat_ends_a_critical_alarm_within_a_minute(long_drive, last_seen, gone):
    trip = long_drive(AHEAD, (7, last_seen), (40, gone))
    assert trip.last.alarm is Level.CRITICAL
    assert trip.play((10, gone)).active == ["degraded"]
    assert all(state.alerts for state in trip.states if state.timestamp > 6.2)


@pytest.mark.parametrize("mouth", [0.35, 0.45, 0.55])
@pytest.mark.parametrize("head", [(0, 0), (0, 25)])
def test_a_slack_jaw_excuses_nothing(drive, mouth, head):
    trip = drive(AHEAD, (5, SHUT | {"mouth": mouth, "head": head}))
    assert trip.raised == {"microsleep": about(4), "sleep": about(6)}


@pytest.mark.parametrize("excuse", [{"mouth": 0.8}, {"hand": "eyes"}])
def test_no_excuse_lasts_past_six_seconds(drive, excuse):
    trip = drive(AHEAD, (6.5, SHUT | excuse))
    assert {kind: trip.raised[kind] for kind in CLOSURE} == dict.fromkeys(CLOSURE, about(9))


@pytest.mark.parametrize("dark", [[ABSENT], [LENSES], [ABSENT, ABSENT], [{"no_frame": True}]])
def test_a_strobed_lamp_delays_nothing(drive_at, dark):
    trip = drive_at(30, (20, [ROAD, *dark]), (3.5, [SHUT, *dark]))
    assert trip.raised == {"microsleep": about(21), "sleep": about(23)}
    glance = drive_at(
        30, (5, [ROAD, *dark]), (3.5, [{"gaze": (28, 0), "head": (0, 0)}, *dark]), forward=(0, 0)
    )
    assert glance.raised[LONG] == about(8) or dark == [LENSES]  # then every other frame has the head's word


@pytest.mark.parametrize("rate", [10, 30])
@pytest.mark.parametrize(("share", "one_eye"), [(0.1, False), (0.3, False), (0.45, True)])
def test_stray_frames_from_dark_lenses_add_up_to_nothing(drive_at, rate, share, one_eye):
    rng, stray = random.Random(rate), SHUT | {"one_eye": one_eye}
    frames = [LENSES] * rate + [stray if rng.random() < share else LENSES for _ in range(90 * rate)]
    assert set(drive_at(rate, AHEAD, (90, frames)).raised) == {"degraded"}


def test_stray_frames_do_not_hold_an_alarm_up(long_drive):
    assert long_drive(AHEAD, (4, SHUT), (35, [LENSES, LENSES, LENSES, SHUT])).active == ["degraded"]


def test_stray_frames_do_not_lengthen_a_closure(long_drive):
    trip = long_drive(AHEAD, (20, [LENSES, LENSES, LENSES, SHUT]), (2, SHUT))
    assert set(trip.raised) == {"degraded", "microsleep"}


def test_eyes_seen_shut_for_most_of_the_time_are_a_closure(drive_at):
    assert drive_at(30, AHEAD, (4, [SHUT] * 3 + [LENSES] * 2)).raised["sleep"] == about(6)


def test_a_poor_view_carries_a_closure_on_but_starts_none(drive):
    poor = SHUT | {"reliable": False}
    assert drive(AHEAD, (0.2, SHUT), (3.1, poor)).raised["sleep"] == about(6)
    assert set(drive(AHEAD, (9, poor)).raised) == {"degraded"}


def test_one_eye_is_enough(drive):
    assert drive((3.3, SHUT | {"one_eye": True})).raised["sleep"] == about(3)


OWL = [(0.2, {"gaze": (0, -20), "head": (0, -12)}), {"head": (0, -25)} | SHUT]
LIZARD = [(0.2, {"gaze": (0, -35), "head": (0, 0)}), {"head": (0, 0)} | SHUT]
FAR_DOWN = [(0.2, {"gaze": (0, -20), "head": (0, -12)}), {"body": True, "head": (0, -70)}]


@pytest.mark.parametrize(("sinking", "down"), [OWL, LIZARD, FAR_DOWN])
def test_lids_that_follow_a_look_down_are_no_closure(drive, sinking, down):
    trip = drive(AHEAD, sinking, (4, down))
    assert set(trip.raised) == {LONG, "looking_down"}
    assert (trip.last.zone, trip.last.status, trip.last.watched) == ("lap", Status.LOOKING_AWAY, True)


@pytest.mark.parametrize(("sinking", "down"), [OWL, LIZARD])
def test_repeated_looks_at_the_lap_are_a_phone_and_never_perclos(long_drive, sinking, down):
    trip = long_drive((30, ROAD), *[sinking, (1.3, down), (1.3, ROAD)] * 25)
    assert set(trip.raised) == {"short_distraction", "phone"}
    assert trip.last.perclos == 0


@pytest.mark.parametrize(
    "onset",
    [
        [],
        [(0.2, SHUT)],
        [
            (0.3, {"eyes": 0.6, "gaze": (0, -20), "head": (0, 0)}),
            (0.3, {"eyes": 0.35, "gaze": (0, -35), "head": (0, 0)}),
        ],
    ],
    ids=["together", "lids first", "lids that drag the gaze"],
)
def test_a_head_that_sinks_with_or_after_the_lids_is_asleep(drive, onset):
    trip = drive(AHEAD, *onset, (3.3, SHUT | {"head": (0, -35)}))
    assert set(trip.raised) == {"microsleep", "sleep"}


def test_a_head_that_is_on_its_way_down_leads_the_lids_though_its_angles_lag(drive):
    onset = (0.1, {"head": (0, -2)}), (0.1, {"eyes": 0.45, "gaze": (0, -28), "head": (0, -7)})
    assert set(drive(AHEAD, *onset, (4, SHUT | {"head": (0, -22)})).raised) == {LONG, "looking_down"}


def test_lids_that_stay_shut_when_the_head_comes_up_are_a_closure(drive):
    assert drive(AHEAD, OWL[0], (1, OWL[1]), (3.3, SHUT)).raised["sleep"] == about(7.2)


def test_sitting_lower_in_dark_glasses_is_no_look_down(long_drive):
    assert set(long_drive((40, ROAD), (10, LENSES | {"at": (320, 330)})).raised) == {"degraded"}


def test_a_slouch_that_is_kept_up_is_no_look_down(long_drive):
    slouch = {"gaze": (0, 0), "head": (0, -18)}
    assert "sleep" in long_drive((60, ROAD), (15, slouch), (3.3, slouch | SHUT)).raised


@pytest.mark.parametrize(("sinking", "down"), [OWL, LIZARD, FAR_DOWN])
def test_a_head_that_sank_first_is_critical_at_any_speed(drive, sinking, down):
    trip = drive(AHEAD, sinking, (6.5, down | {"speed_kmh": 8}))
    assert trip.raised == {"unresponsive": pytest.approx(9.1, abs=0.25)}


def test_a_head_turned_away_is_a_look_away(drive):
    rng = random.Random(0)
    behind = [{"body": True, "head": (round(rng.gauss(110, 25)), round(rng.gauss(0, 15)))} for _ in range(30)]
    trip = drive(AHEAD, (0.15, SHUT), (4, [*behind, {"body": True, "head": (20, 0)}]))
    assert trip.raised == {LONG: pytest.approx(6.1, abs=0.2)}


def test_a_face_that_is_only_covered_is_not_a_look_away(drive):
    assert drive(AHEAD, (9, {"body": True, "head": (15, -10)})).causes == {"degraded": Cause.EYES_HIDDEN}


def test_a_distraction_warning_lasts_two_seconds_past_its_cause(drive):
    trip = drive(AHEAD, (4, {"gaze": (0, -45)}), (3, ROAD))
    assert (trip.times_with(LONG)[-1], trip.times_with("looking_down")[-1]) == (about(8.9), about(8.9))


def test_a_new_glance_under_a_lingering_warning_starts_afresh(drive):
    aside = {"gaze": (40, 0)}
    assert set(drive(AHEAD, (3.2, aside), (1, ROAD), (4, aside)).raised) == {LONG}


@pytest.mark.parametrize(
    ("script", "raised"),
    [
        ([(2.7, {"hand": "ear"})], {"phone": Cause.HAND_AT_EAR}),
        ([(4, [{"hand": "ear"}, {"hand": "ear"}, ROAD])], {"phone": Cause.HAND_AT_EAR}),
        ([(2, {"hand": "ear"}), (1.5, ROAD), (2, {"hand": "ear"})], {}),
        ([(8, [{"hand": "ear"}, ROAD, ROAD, ROAD])], {}),
        ([(0.3, {"mouth": 0.55}), (3.5, SHUT | {"hand": "mouth"})], {"yawn": Cause.YAWNING}),
        ([(4, {"hand": "mouth"})], {}),
        ([(1.5, SHUT | {"hand": "mouth"})], {"microsleep": Cause.EYES_SHUT}),
        ([(0.2, SHUT), (4, SHUT | {"hand": "eyes"})], {}),
        ([(0.2, SHUT), (4, LENSES | {"hand": "eyes"})], {}),
        ([(0.6, SHUT), (1, SHUT | {"hand": "eyes"})], {"microsleep": Cause.EYES_SHUT}),
        ([(3.5, SHUT | {"hand": "ear"})], {"microsleep": Cause.EYES_SHUT, "sleep": Cause.EYES_SHUT}),
    ],
)
def test_hands(drive, script, raised):
    assert drive(AHEAD, *script, (1, ROAD)).causes == raised


@pytest.mark.parametrize(
    ("seconds", "lips", "raised"),
    [(4, 0.9, set()), (4, 1.1, {"yawn"}), (2.6, 0.95, set()), (4, 0.95, {"yawn"}), (9, 0.8, set())],
)
def test_a_laugh_is_too_flat_or_too_brief_for_a_yawn(drive, seconds, lips, raised):
    assert set(drive(AHEAD, (seconds, {"mouth": 0.75, "lips": lips})).raised) == raised


@pytest.mark.parametrize(
    ("sign", "pause", "times", "cause"),
    [
        ((0.7, SHUT), 8, 15, Cause.LONG_BLINKS),
        ((1.5, SHUT), 60, 3, Cause.MICROSLEEPS),
        ((4, {"mouth": 0.8}), 60, 3, Cause.YAWNING),
    ],
)
def test_each_sign_of_drowsiness(long_drive, sign, pause, times, cause):
    trip = long_drive(*[(pause, ROAD), sign] * (times - 1), (pause, ROAD))
    assert "drowsy" not in trip.raised
    assert trip.play(sign, (1, ROAD)).causes["drowsy"] is cause
    assert "drowsy" in trip.play((pause, ROAD)).active
    assert not trip.play((130, [ROAD] * 39 + [SHUT])).active


def test_signs_of_drowsiness_add_up_and_outlast_a_red_light(long_drive):
    signs = [(4, {"mouth": 0.8}), (20, ROAD), (1.5, SHUT), (5, ROAD), (30, {"speed_kmh": 0})]
    assert "drowsy" in long_drive(AHEAD, *signs, *[(8, ROAD), (0.7, SHUT)] * 5, (1, ROAD)).active


def test_plain_blinks_are_no_drowsiness(long_drive):
    assert not long_drive(*[(3.7, ROAD), (0.3, SHUT)] * 90).raised


@pytest.mark.parametrize(
    ("stamp", "cause"),
    [
        (lambda time: time * 1e3, Cause.BAD_CLOCK),
        (lambda time: time * 1e9, Cause.BAD_CLOCK),
        (lambda time: time / 60, Cause.BAD_CLOCK),
        (lambda time: 5.0, Cause.BAD_CLOCK),
        (lambda time: min(time, 1), Cause.BAD_CLOCK),
        (lambda time: round(time * 30), Cause.LOW_FRAME_RATE),
    ],
)
def test_a_clock_that_is_not_in_seconds_is_told_of(make_face, stamp, cause):
    monitor, face = gazesdk.DriverMonitor(), make_face()
    states = [monitor.update(gazesdk.Result((face,), face, stamp(i / 30), 0, (640, 480))) for i in range(60)]
    assert {(alert.kind, alert.cause) for state in states for alert in state.alerts} == {("degraded", cause)}


def test_one_frame_a_second_works_and_says_so(drive_at):
    trip = drive_at(1, (10, ROAD), (2, SHUT), (5, ROAD))
    assert trip.causes == {"degraded": Cause.LOW_FRAME_RATE}
    assert trip.play((4, SHUT)).raised["sleep"] == 20
    assert not drive_at(2, (20, ROAD)).raised


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"problem": "unplugged"}, Cause.NO_CAMERA),
        ({"problem": "unplugged", "cause": "camera_frozen"}, Cause.CAMERA_FROZEN),
    ],
)
def test_the_app_names_a_camera_fault(inputs, cause):
    monitor = gazesdk.DriverMonitor()
    state = [monitor.update(None, timestamp=time, **inputs) for time in (0, 1, 2)][-1]
    assert (state.alerts[0].reason, state.alerts[0].cause, state.problem_cause) == ("unplugged", cause, cause)
    with pytest.raises(gazesdk.InputError, match="camera_blocked"):
        monitor.update(None, timestamp=3, cause="yawning")


def test_a_long_silence_from_the_app_is_told_of(drive):
    trip = drive(AHEAD, (12, {"gap": True}), (1, ROAD))
    assert (trip.causes, trip.active) == ({"degraded": Cause.NO_CAMERA}, [])


def test_a_slow_start_is_not_degraded_for_want_of_a_road(long_drive):
    assert not long_drive((30, {"speed_kmh": 8})).raised
