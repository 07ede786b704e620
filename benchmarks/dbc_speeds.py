"""Sends a speed on a virtual bus for the speed signals of each DBC file in a folder, and reads it back.

python benchmarks/dbc_speeds.py opendbc/opendbc/dbc

cantools encodes the frames, from the signal's own line. A signal that states no usable unit is given one.
"""

import re
import time
from pathlib import Path

import can
import cantools
import typer

from gazesdk.driver.can_bus import CanListener
from gazesdk.driver.settings import Can
from gazesdk.errors import InputError

SPEED = re.compile(
    r"\w*(vehicle|wheel)_?speed|(veh(icle)?|car|wheel|whl)?_*(speed|spd)(_?(signal|kph|mph|ms|[fr]?_?[lr12]))?"
    r"|vehspdavg\w*(drvn|hsc2)|es[pc]_v_signal|veh_v_actl\w+|(geschwindigkeit|vitesse_vehicule)\w*",
    re.IGNORECASE,
)
KMH = {"mph": 1.609344, "m/s": 3.6}
WANTED_KMH, MIN_BITS = 80, 8


def read_back(file: Path, number: int, message: str, name: str, layout: str) -> tuple[bool, bool]:
    """Whether the speed came through, and whether its unit had to be named."""
    layout = layout.rpartition('"')[0].replace("(.", "(0.")
    reference = cantools.database.can.Database(strict=False)
    reference.add_dbc_string(f'VERSION ""\nBO_ 1 M: 64 X\n SG_ S : {layout}" X\n')
    signal = reference.messages[0].signals[0]
    size = KMH.get((signal.unit or "").lower(), 1)
    raw = min(
        round((WANTED_KMH / size - signal.offset) / signal.scale), 2 ** (signal.length - signal.is_signed) - 1
    )
    data = reference.messages[0].encode({"S": raw}, scaling=False, strict=False)
    settings = {"channel": "car", "interface": "virtual", "dbc": str(file), "speed": f"{message}.{name}"}
    try:
        listener, named = CanListener(Can(**settings)), False  # type: ignore[arg-type]
    except InputError:
        listener, named = CanListener(Can(**settings, unit="km/h")), True  # type: ignore[arg-type]
    with listener, can.Bus("car", "virtual") as bus:
        bus.send(can.Message(arbitration_id=number & 0x1FFFFFFF, is_extended_id=number > 0x7FF, data=data))
        time.sleep(0.05)
        found = listener.speed_kmh
    return found is not None and abs(found - (raw * signal.scale + signal.offset) * size) < 1e-6, named


def main(folder: Path) -> None:
    results: dict[Path, list[tuple[bool, bool]]] = {}
    for file in sorted(folder.rglob("*.dbc")):
        for line in file.read_text(errors="replace").splitlines():
            if header := re.match(r"BO_ (\d+) (\w+)", line):
                number, message = int(header[1]), header[2]
            signal = re.match(r"\s*SG_ (\w+) *: *(\d+\|(\d+)@.*)", line)
            if signal and SPEED.fullmatch(signal[1]) and int(signal[3]) >= MIN_BITS:
                results.setdefault(file, []).append(read_back(file, number, message, signal[1], signal[2]))
                if not results[file][-1][0]:
                    print("Failed:", file.name, message, line)
    passed, named = map(sum, zip(*(each for signals in results.values() for each in signals), strict=True))
    count = sum(map(len, results.values()))
    print(f"{passed} of {count} signals in {len(results)} files gave their speed; {named} needed a unit.")


if __name__ == "__main__":
    typer.run(main)
