"""A real Ray cluster with two workers, in a network namespace that has only the loopback device."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

ADDRESS = "127.0.0.1:6379"
UNSHARE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")


@pytest.fixture
def cluster():
    """Gives the options with which `start` runs a command beside the cluster."""
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("needs unshare, ip and the right to make a network namespace")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # short, for Ray's sockets
        # Without this file Ray asks the clouds' metadata addresses where it is, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        # The second keeps it on the loopback address, where it would look for its route to a public one.
        private = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        environment = os.environ | private | {"HOME": home, "RAY_TMPDIR": home}
        environment["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        environment["RAY_worker_niceness"] = "0"  # or the other tests starve the workers
        command = [*UNSHARE, sys.executable, "-u", "-m", "ray.scripts.scripts", "start", "--head", "--block"]
        command += ["--node-ip-address=127.0.0.1", "--port=6379", "--include-dashboard=false"]
        command += ["--num-cpus=2", "--num-gpus=0", "--object-store-memory=80000000"]
        log = Path(home, "head.log")
        with log.open("w") as out, subprocess.Popen(command, env=environment, stdout=out, stderr=out) as head:
            try:
                while "Ray runtime started" not in log.read_text():
                    assert head.poll() is None, log.read_text()
                    time.sleep(0.1)
                enter = ["nsenter", f"--target={head.pid}", "--user", "--net", "--preserve-credentials"]
                yield {"prefix": enter, "env": environment}
            finally:
                head.terminate()


def test_a_batch_gives_the_serial_results_after_a_worker_is_killed(
    cli, cluster, recordings, start, busy_worker, tmp_path
):
    videos, out = recordings(600, 600), tmp_path / "out"
    (tmp_path / "bad.mp4").write_text("not a video")
    arguments = "track", *videos, tmp_path / "bad.mp4", "--out-dir", out, "--ray", ADDRESS
    batch = start(*arguments, **cluster)
    os.kill(busy_worker(batch, out), signal.SIGKILL)
    err = batch.communicate(timeout=180)[1]
    assert batch.returncode == 1
    assert "bad.mp4 is damaged" in err
    assert "2 done, 0 finished before, 1 failed" in err
    serial = [cli("track", video, "--out", "-")[1] for video in videos]
    assert sorted(path.read_text() for path in out.glob("*.jsonl")) == sorted(serial)
    assert len(list(out.iterdir())) == 4
    assert "2 finished before" in cli("track", *videos, "--out-dir", out)[2]


@pytest.mark.parametrize("address", ["local", ""])
def test_no_cluster_is_ever_started(cli, tmp_path, monkeypatch, address):
    monkeypatch.setattr("ray.init", lambda *_, **__: pytest.fail("Ray was started"))
    status, _, err = cli("track", tmp_path / "a.mp4", "--out-dir", tmp_path, "--ray", address)
    assert (status, "--ray takes HOST:PORT" in err) == (1, True)


def test_a_cluster_with_no_gpu_is_refused_and_not_waited_for(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("ray.init", lambda *_, **__: None)
    monkeypatch.setattr("ray.cluster_resources", lambda: {"CPU": 8.0})
    arguments = tmp_path / "a.mp4", "--out-dir", tmp_path, "--ray", "auto", "--device", "cuda"
    status, _, err = cli("track", *arguments)
    assert (status, "--num-gpus=1" in err) == (1, True)
