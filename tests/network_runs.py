"""Watches the networks run, wherever they are called from."""

from gazesdk.engines.onnx import OnnxRunner

_watchers = []
_run = OnnxRunner.run


def _watched(runner, count):
    outputs = _run(runner, count)
    for watcher in _watchers:
        watcher(runner.record, outputs)
    return outputs


OnnxRunner.run = _watched  # now, since a tracker takes hold of the method when it is made


def watch(monkeypatch, watcher):
    """For the rest of a test, calls `watcher` with the record and the outputs of each run."""
    monkeypatch.setitem(globals(), "_watchers", [*_watchers, watcher])
