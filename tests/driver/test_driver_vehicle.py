"""CAN on python-can's virtual bus."""

import time

import pytest

import gazesdk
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
