import json
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from gazesdk.batch.jobs import Job, Work
from pictures import face_picture, write_video

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds the worker through /proc")


def test_results_are_the_serial_ones_and_a_rerun_does_only_what_failed(cli, recordings, tmp_path):
    videos, out, broken = recordings(), tmp_path / "out", tmp_path / "broken.avi"
    broken.write_bytes(videos[0].read_bytes()[:100])
    arguments = "track", broken, *videos, videos[0], "--out-dir", out, "--jobs", 2, "--mirror"
    status, _, err = cli(*arguments)
    assert (status, err.splitlines()[0]) == (1, f"gazesdk: {broken} is damaged or is not a video")
    assert "2 done, 0 finished before, 1 failed" in err
    serial = {str(video): cli("track", video, "--mirror", "--out", "-")[1] for video in videos}
    written = {
        json.loads(receipt.read_text())["source"]: receipt.with_suffix(".jsonl").read_text()
        for receipt in out.glob("*.done")
    }
    assert written == serial
    assert len(set(serial.values())) == 2
    assert len(list(out.iterdir())) == 4

    broken.write_bytes(videos[0].read_bytes())
    status, _, err = cli(*arguments)
    assert (status, err.split(".")[0]) == (0, "1 done, 2 finished before, 0 failed")
    assert "1 done, 0 finished before" in cli("track", broken, "--out-dir", out)[2]  # without --mirror


def copy(source, out):
    text = Path(source).read_text()
    out.write_text(text)
    if "bad" in text:
        raise ZeroDivisionError("part way")


@pytest.fixture
def job(tmp_path):
    for name in ("source.txt", "lens.yaml"):
        (tmp_path / name).write_text("first")
    work = Work(copy, (".copy",), {"camera": tmp_path / "lens.yaml", "rotate": 0})
    return Job(tmp_path / "source.txt", tmp_path, work, work.recipe())


@pytest.mark.parametrize("change", ["source", "output", "receipt", "lens", "no output"])
def test_a_change_to_any_file_undoes_finished(job, change):
    assert (job.is_finished(), job.run(), job.is_finished()) == (False, None, True)
    files = {"source": job.source, "receipt": job.receipt, "lens": job.work.files[0]}
    files.get(change, job.outputs[0]).write_text("fir")
    if change == "no output":
        job.outputs[0].unlink()
    assert not replace(job, recipe=job.work.recipe()).is_finished()


def test_a_failure_part_way_keeps_the_earlier_result_and_is_not_finished(job):
    job.run()
    job.source.write_text("bad")
    assert job.run() == "ZeroDivisionError: part way"
    assert (job.is_finished(), job.outputs[0].read_text()) == (False, "first")
    assert not list(job.folder.glob(".*"))


def test_a_worker_with_other_files_refuses(job):
    job.work.files[0].write_text("another lens")
    assert "another gazesdk, engine or settings" in job.run()


@pytest.mark.parametrize("name", ["é" * 120 + ".txt", ".hidden.txt", os.fsdecode(b"\xff*.txt")])
def test_any_file_name_gets_an_output(job, name):
    job = replace(job, source=job.source.rename(job.folder / name))
    assert (job.run(), job.is_finished(), job.name.startswith(".")) == (None, True, False)


@needs_proc
def test_a_crashed_worker_costs_one_file(recordings, start, busy_worker, tmp_path):
    batch = start("track", *recordings(4000), "--out-dir", tmp_path / "out")
    os.kill(busy_worker(batch, tmp_path / "out"), signal.SIGKILL)
    err = batch.communicate()[1]
    assert (batch.returncode, "died with status -9" in err, "1 done, 0 finished before, 1 failed" in err) == (
        1,
        True,
        True,
    )
    assert sorted(path.suffix for path in (tmp_path / "out").iterdir()) == [".done", ".jsonl"]


@needs_proc
@pytest.mark.parametrize(("send", "stop"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_a_stopped_batch_leaves_no_half_file_and_no_worker(
    recordings, start, busy_worker, tmp_path, send, stop
):
    batch = start("track", *recordings(4000), "--out-dir", tmp_path / "out", start_new_session=True)
    worker = busy_worker(batch, tmp_path / "out")
    send(batch.pid, stop)
    assert batch.communicate()[1].startswith("0 done, 0 finished before, 0 failed, 2 left")
    assert (batch.returncode, list((tmp_path / "out").iterdir())) == (130, [])
    assert not Path(f"/proc/{worker}").exists()


@needs_proc
def test_a_killed_batch_takes_its_worker_along_and_a_rerun_tidies_up(
    cli, recordings, start, busy_worker, tmp_path
):
    out, (video, _) = tmp_path / "out", recordings(4000)
    batch = start("track", video, "--out-dir", out)
    busy_worker(batch, out)
    batch.kill()
    batch.communicate()  # the pipe closes when the worker, which shares it, has gone too
    assert [path.suffix for path in out.iterdir()] == [".partial"]
    video.write_bytes(write_video(tmp_path / "short.avi", [face_picture()] * 2).read_bytes())
    assert "1 done" in cli("track", video, "--out-dir", out)[2]
    assert sorted(path.suffix for path in out.iterdir()) == [".done", ".jsonl"]


def test_the_monitor_writes_fresh_events_and_a_report_for_each(cli, tmp_path, face):
    from gazesdk import Tracker

    line = Tracker().infer(face).to_dict()
    log, out, settings = tmp_path / "trip.jsonl", tmp_path / "out", tmp_path / "cab.toml"
    log.write_text("".join(json.dumps(line | {"timestamp": t}) + "\n" for t in (0, 0.1, 3, 3.1)))
    for no_picture in (1.5, 2):
        settings.write_text(f"[timing]\nno_picture = {no_picture}")
        assert "1 done" in cli("monitor", log, "--out-dir", out, "--settings", settings)[2]
    assert "1 finished before" in cli("monitor", log, "--out-dir", out, "--settings", settings)[2]
    cli("monitor", log, "--settings", settings, "--events", tmp_path / "serial.jsonl")
    [events], [report] = out.glob("*.events.jsonl"), out.glob("trip-*.html")
    batched, serial = (
        text.replace(json.loads(text.split("\n")[0])["trip"], "TRIP")  # each run has an id of its own
        for text in (events.read_text(), (tmp_path / "serial.jsonl").read_text())
    )
    assert batched == serial
    assert "degraded" in events.read_text()
    assert "trip.jsonl" in report.read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("track a.avi b.avi", "need --out-dir"),
        ("monitor a.avi --jobs 2", "need --out-dir"),
        ("track a.avi --out-dir out --jobs 0", "--jobs"),
        ("track a.avi --out-dir out --out a.csv", "--out is for one source"),
        ("monitor a.avi --out-dir out --alarm", "--alarm is for one source"),
        ("monitor a.avi --out-dir out --driver-side up", "driver_side"),
        ("track a.avi --csv", "--csv goes with --out-dir"),
        ("track a.avi csi://0 --out-dir out", "not cameras"),
        ("track a.avi --out-dir out --rotate 45", "rotate must be"),
        ("track b.avi --out-dir a.avi", "cannot make the folder"),
    ],
)
def test_bad_options_get_one_line_and_write_nothing(cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("a.avi").touch()
    status, _, err = cli(*arguments.split())
    assert (status != 0, len(err.splitlines()), cause in err) == (True, 1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["a.avi"]
