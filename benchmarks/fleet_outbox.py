"""Kills the monitor, restarts the broker and cuts the line, and then checks what a subscriber got.

python benchmarks/fleet_outbox.py --rounds 100

The monitor is the real command. Its camera is the demo's drive, tracked once and played forty times as
fast. Everything runs on loopback. It needs mosquitto.
"""

import argparse
import json
import random
import select
import shutil
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import msgspec
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from gazesdk import cli
from gazesdk.cli.demo import DRIVE
from gazesdk.io import feed

SPEED, LAP_SECONDS, TOPIC = 40, 30, "fleet/truck-7"
MOSQUITTO = shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto") or "mosquitto"


class LiveLog(feed.Feed):
    def __iter__(self) -> Iterator[feed.Sighting]:
        results = [seen.result for seen in self._sightings if isinstance(seen, feed.Sighting)]
        for lap in count():
            for result in results[140:]:  # from just before the first alert
                time.sleep(1 / 15 / SPEED)
                now = LAP_SECONDS * lap + (result.timestamp or 0)
                yield feed.Sighting(msgspec.structs.replace(result, timestamp=now), None)

    live = property(lambda _: True, lambda *_: None)


class Line(socketserver.ThreadingTCPServer):
    """Between the monitor and the broker. It can swallow what passes either way, as a fading signal does."""

    daemon_threads = True

    def __init__(self, broker_port: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.broker_port, self.fault = broker_port, ""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, unit: Any, _: Any) -> None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.broker_port)) as broker:
            swallowed = False
            while self.fault or not swallowed:  # a stream with a hole in it cannot go on
                for end in select.select([unit, broker], [], [], 0.05)[0]:
                    if not (data := end.recv(4096)):
                        return
                    if self.fault == "outage" or (self.fault == "lost acknowledgements" and end is broker):
                        swallowed = True
                    elif not swallowed:
                        (broker if end is unit else unit).sendall(data)


class Rig:
    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self._stack, self._folder, self.log = stack, folder, folder / "events.jsonl"
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        (folder / "broker.conf").write_text(
            f"listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\nlog_dest none\n"
            f"persistence true\npersistence_location {folder}/\nuser root\n"
        )
        self.line = stack.enter_context(Line(port))
        stack.callback(self.line.shutdown)
        (folder / "cab.toml").write_text(
            f'[mqtt]\nhost = "127.0.0.1"\nport = {self.line.server_address[1]}\ntopic = "{TOPIC}"'
        )
        cli.main(["track", str(DRIVE), "--out", str(folder / "faces.jsonl"), "--quiet"])
        self.log.touch()
        self.start_broker()
        self.received: list[dict[str, Any]] = []
        office, subscribed = (
            Client(CallbackAPIVersion.VERSION2, "office", clean_session=False),
            threading.Event(),
        )
        office.on_connect = lambda *_: office.subscribe(TOPIC, qos=1) and None
        office.on_subscribe = lambda *_: subscribed.set()
        office.on_message = lambda _client, _data, message: self.received.append(json.loads(message.payload))
        office.reconnect_delay_set(1, 1)
        office.connect_async("127.0.0.1", port)
        office.loop_start()
        stack.callback(office.disconnect)
        wait_for(subscribed.is_set)
        self.start_unit()

    def start_broker(self) -> None:
        self.broker = self._start([MOSQUITTO, "-c", str(self._folder / "broker.conf")])

    def start_unit(self) -> None:
        options = "--settings cab.toml --events events.jsonl --state-dir state --forward 0 0 --quiet"
        self.unit = self._start([sys.executable, str(Path(__file__).resolve()), "--as", *options.split()])

    def wait_for_an_event(self) -> None:
        size = self.log.stat().st_size
        wait_for(lambda: self.log.stat().st_size > size)

    def _start(self, command: list[str]) -> "subprocess.Popen[bytes]":
        process = subprocess.Popen(command, cwd=self._folder, stderr=subprocess.DEVNULL)
        self._stack.callback(self._stack.enter_context(process).kill)
        return process


def wait_for(is_done: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.01)


def play_round(rig: Rig, trouble: str, chance: random.Random) -> None:
    """Each ends with kill -9 of the monitor, while the trouble is on or soon after it."""
    rig.wait_for_an_event()
    time.sleep(chance.uniform(0, 0.5))
    if trouble == "broker restart":
        rig.broker.terminate()
        rig.broker.wait()
    rig.line.fault = trouble
    time.sleep(chance.uniform(0, 0.5))
    if kill_first := chance.random() < 0.5:
        rig.unit.kill()
    rig.line.fault = ""
    if trouble == "broker restart":
        rig.start_broker()
    if not kill_first:
        time.sleep(chance.uniform(0, 1.5))
        rig.unit.kill()
    rig.unit.wait()
    rig.start_unit()


def faults(logged: list[dict[str, Any]], received: list[dict[str, Any]]) -> dict[str, int]:
    order = {name: place for place, name in enumerate(dict.fromkeys(event["id"] for event in received))}
    # An end that is made up after a crash has no place of its own in the log's order.
    places = [order[event["id"]] for event in logged if event["id"] in order and not event.get("interrupted")]
    numbers, ends = defaultdict(set), {event.get("start_id"): order[event["id"]] for event in received}
    starts = {event["id"] for event in received if event["event"] == "start"}
    for start in starts:
        trip, number = start.split("-")
        numbers[trip].add(int(number))
    return {
        "lost": sum(event["id"] not in order for event in logged),
        "gaps in a trip's numbers": sum(max(seen) - len(seen) for seen in numbers.values()),
        "out of order": sum(first > second for first, second in pairwise(places)),
        "starts without an end": sum(ends.get(start, -1) < order[start] for start in starts),
        "ends without a start": len(ends.keys() - starts - {None}),
        "left open in the log": len(
            {event["id"] for event in logged if event["event"] == "start"}
            - {e.get("start_id") for e in logged}
        ),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    chance, kinds = random.Random(given.seed), ["", "broker restart", "outage", "lost acknowledgements"]
    troubles = chance.sample((kinds * given.rounds)[: given.rounds], given.rounds)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        rig = Rig(stack, Path(folder))
        for trouble in troubles:
            play_round(rig, trouble, chance)
        rig.wait_for_an_event()
        rig.unit.terminate()
        rig.unit.wait()
        logged = [json.loads(line) for line in rig.log.read_text().splitlines()]
        with suppress(TimeoutError):
            wait_for(lambda: not any(faults(logged, list(rig.received)).values()), 20)
    found, unique = faults(logged, rig.received), {event["id"]: event for event in rig.received}
    print(f"{given.rounds} kills: {dict(Counter(trouble or 'no other trouble' for trouble in troubles))}")
    interrupted = sum(bool(event.get("interrupted")) for event in unique.values())
    print(
        f"{len(unique)} events, {len(rig.received) - len(unique)} repeats, {interrupted} ends after a crash"
    )
    print(found)
    return any(found.values())


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as"]:
        feed.Feed = LiveLog  # type: ignore[misc]
        sys.exit(cli.main(["monitor", "faces.jsonl", *sys.argv[2:]]))
    sys.exit(main())
