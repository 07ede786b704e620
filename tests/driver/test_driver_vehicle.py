"""CAN on python-can's virtual bus."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gazesdk
from gazesdk.driver.dbc import Database
from gazesdk.driver.settings import Can

can = pytest.importorskip("can")

from gazesdk.driver.can_bus import CanListener  # noqa: E402

DBC = """VERSION ""
BO_ 1000 Chassis: 8 ECU
 SG_ Speed : 7|16@0+ (0.01,0) [0|200] "mph" Vector__XXX
 SG_ Ignition : 16|2@1+ (1,0) [0|2] "" Vector__XXX
 SG_ Heat : 24|8@1+ (1,0) [0|0] "°C" Vector__XXX
"""


def eventually(condition, seconds=15):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def vehicle():
    with can.Bus("cab", "virtual") as bus:
        yield bus


def ccvs(raw, sender=0):
    return can.Message(
        arbitration_id=0x18FEF100 | sender, data=b"\xff" + raw.to_bytes(2, "little") + b"\xff" * 5
    )


@pytest.mark.parametrize("unknown", [0xFFFF, 0xFE00, 0xFB00])
def test_j1939_speed_and_not_available(vehicle, unknown):
    with CanListener(Can(channel="cab", interface="virtual", stale=60)) as listener:
        assert listener.speed_kmh is None
        vehicle.send(ccvs(80 * 256 + 128))
        eventually(lambda: listener.speed_kmh == 80.5)
        vehicle.send(ccvs(unknown, sender=0x17))  # a unit that has no speed sensor
        vehicle.send(can.Message(arbitration_id=0x18FEF100, data=b"\0"))
        vehicle.send(can.Message(arbitration_id=0x18FEF200, data=bytes(8)))
        time.sleep(0.1)
        assert listener.speed_kmh == 80.5
        vehicle.send(ccvs(unknown))
        eventually(lambda: listener.speed_kmh is None)
    assert vehicle.recv(0) is None, "the listener transmitted"


def test_a_stale_standstill_is_unknown(vehicle):
    with CanListener(Can(channel="cab", interface="virtual", stale=0.4)) as listener:
        vehicle.send(ccvs(0))
        eventually(lambda: listener.speed_kmh == 0)
        eventually(lambda: listener.speed_kmh is None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_dbc_speed_and_ignition(vehicle, tmp_path, encoding):
    (dbc := tmp_path / "car.dbc").write_text(DBC, encoding, newline="\r\n")
    names = {"dbc": str(dbc), "speed": "chassis.speed", "ignition": "Ignition"}
    with CanListener(Can(channel="cab", interface="virtual", stale=60, **names)) as listener:
        for data, expected in (("138801", (80.4672, True)), ("000000", (0, False)), ("ffff03", (None, None))):
            vehicle.send(
                can.Message(arbitration_id=1000, is_extended_id=False, data=bytes.fromhex(data) + bytes(5))
            )
            eventually(
                lambda wanted=expected: (listener.speed_kmh, listener.ignition) == pytest.approx(wanted)
            )


@pytest.mark.parametrize(
    ("text", "signal", "interface", "words"),
    [
        (DBC, "Sped", "virtual", "no signal Sped"),
        (DBC, "Heat", "virtual", "km/h, mph or m/s"),
        ("hello", "Speed", "virtual", "not a DBC file"),
        (DBC, "Speed", "virtuall", "cannot open CAN"),
    ],
)
def test_can_mistakes_are_named(tmp_path, text, signal, interface, words):
    (dbc := tmp_path / "car.dbc").write_text(text, "utf-8")
    with pytest.raises(gazesdk.GazeError, match=words):
        CanListener(Can(channel="cab", interface=interface, dbc=str(dbc), speed=signal))


def listen(tmp_path, text, **settings):
    (dbc := tmp_path / "car.dbc").write_text(text)
    return CanListener(Can(channel="cab", interface="virtual", stale=60, dbc=str(dbc), **settings))


def test_the_highest_fresh_speed_counts_unless_the_sender_is_named(vehicle):
    settings = {"channel": "cab", "interface": "virtual", "stale": 0.5}
    with CanListener(Can(**settings)) as anyone, CanListener(Can(**settings, sender=0x17)) as named:
        vehicle.send(ccvs(80 * 256))
        vehicle.send(ccvs(3 * 256, sender=0x17))
        eventually(lambda: (anyone.speed_kmh, named.speed_kmh) == (80, 3))
        vehicle.send_periodic(ccvs(0, sender=0x17), 0.05)
        eventually(lambda: anyone.speed_kmh == 0)  # once the other is stale


@pytest.mark.parametrize(
    ("stated", "named", "kmh"),
    [
        *((unit, None, 50) for unit in ("Unit_KiloMeterPerHour", "km / h", "KPH", "km/hr", "kmh", "kmph")),
        *((unit, None, 180) for unit in ("m/s", "meters/sec", "Unit_MeterPerSecon")),
        ("MPH", None, 80.4672),
        ("", "m/s", 180),
        ("mph", "km/h", 50),
    ],
)
def test_a_speed_among_broken_messages_in_any_unit(vehicle, tmp_path, stated, named, kmh):
    text = f"""BO_ 9 2017_5: 8 X
 SG_ 0_COUNTER : nonsense
BO_ 300000 Wheels: 8 X
 SG_ Speed : 0|8@1+ (.5,0) [0|1] "{stated}" X
CM_ SG_ 304 "no signal is named"
"""
    with listen(tmp_path, text, speed="Speed", unit=named) as listener:
        vehicle.send(can.Message(arbitration_id=300000, data=[100]))
        eventually(lambda: listener.speed_kmh == pytest.approx(kmh))


def test_a_dbc_files_j1939_speed_comes_from_any_sender(vehicle, tmp_path):
    text = """BO_ 2566844926 CCVS: 8 X
 SG_ Speed : 8|16@1+ (0.00390625,0) [0|0] "km/h" X
BA_DEF_ BO_ "VFrameFormat" ENUM "StandardCAN","ExtendedCAN","reserved","J1939PG";
BA_ "VFrameFormat" BO_ 2566844926 3;
"""
    with listen(tmp_path, text, speed="Speed") as listener:
        vehicle.send(ccvs(70 * 256, sender=0x31))
        eventually(lambda: listener.speed_kmh == 70)


@given(st.data(), st.sampled_from("01"), st.sampled_from("+-"), st.binary(min_size=8, max_size=8))
def test_bits_are_read_as_cantools_reads_them(data, order, sign, frame):
    cantools = pytest.importorskip("cantools")
    length = data.draw(st.just(32) | st.integers(1, 40))
    start = data.draw(st.integers(8, 64 - length)) ^ (0 if order == "1" else 7)
    is_float, is_nested = length == 32 and data.draw(st.booleans()), data.draw(st.booleans())
    text = 'VERSION ""\nBO_ 7 M: 8 X\n SG_ Page M : 0|1@1+ (1,0) [0|0] "" X\n'
    text += ' SG_ Part m1M : 1|2@1+ (1,0) [0|0] "" X\n' * is_nested
    text += f' SG_ S m1 : {start}|{length}@{order}{sign} (1,0) [0|0] "" X\n'
    text += "SIG_VALTYPE_ 7 S : 1;\n" * is_float
    text += "SG_MUL_VAL_ 7 Part Page 1-1;\nSG_MUL_VAL_ 7 S Part 1-1, 2-2;\n" * is_nested
    try:
        expected = cantools.database.load_string(text, "dbc").decode_message(7, frame).get("S")
    except cantools.database.DecodeError:  # a page that holds no signal
        expected = None
    assert repr(Database(text, "car.dbc").signal("S").raw(frame)) == repr(expected)
