"""Watches the networks run, wherever they are called from."""

import numpy as np

from gazesdk.engines.convnet import ConvNetRunner
from gazesdk.engines.loading import Loader
from gazesdk.engines.network import Network
from gazesdk.engines.onnx import OnnxRunner

_watchers = []
_init = Network.__init__


def _watched_init(network, runner, *arguments):
    _init(network, runner, *arguments)
    run = network._run

    def watched(count):
        run(count)
        for watcher in _watchers:
            watcher(runner.record, runner.outputs)

    network._run = watched


def watch(monkeypatch, watcher):
    """For the rest of a test, calls `watcher` with the record and the outputs of each run."""
    monkeypatch.setitem(globals(), "_watchers", [*_watchers, watcher])


def assert_runs_in_core(engine):
    """And there it gives what ONNX Runtime does."""
    theirs = OnnxRunner(engine, 1)
    ours = Loader().runner(engine, theirs.record.role)
    assert isinstance(ours, ConvNetRunner)
    for seed in range(5):
        for runner in (ours, theirs):
            runner.inputs[:] = np.random.default_rng(seed).normal(0, 0.5, runner.inputs.shape).cumsum(-1) / 3
            runner.run(1)
        for name, expected in theirs.outputs.items():
            np.testing.assert_allclose(ours.outputs[name], expected, rtol=1e-4, atol=1e-3, err_msg=name)


Network.__init__ = _watched_init  # now, since the core takes hold of `_run` when a tracker is made
