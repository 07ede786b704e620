import gc
import itertools
import os
from functools import cache
from pathlib import Path

import cv2
import pytest
from hypothesis import settings

import gazesdk
from gazesdk.engines import onnx
from gazesdk.engines.loading import bundled_engines
from pictures import face_picture

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.register_profile("long", derandomize=False, deadline=None, max_examples=1500, database=None)
settings.register_profile("emulated", settings.get_profile("seeded"), max_examples=20)
settings.load_profile("seeded")
cv2.setNumThreads(1)
_tests = itertools.count()


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks all of PyTorch


@pytest.fixture(scope="session", autouse=True)
def _bundled_graphs_are_parsed_once():
    """Parsing them is most of a short test's time. A session holds no state: each runner binds its own."""
    anew, bundled = onnx.open_session, set(bundled_engines())
    once = cache(anew)

    def open_session(model, threads=1, *options, **named):
        is_shared = isinstance(model, Path) and model in bundled and threads == 1
        return (once if is_shared else anew)(model, threads, *options, **named)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onnx, "open_session", open_session)
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of measuring data and third-party models, which is no part of the project."""
    folder = Path(os.environ.get("GAZESDK_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("needs the measuring data: set GAZESDK_SHARED to its folder")
    return folder


@pytest.fixture(autouse=True)
def _state_folder(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's own state, or another test's."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / f"state{next(_tests)}"))
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)


@pytest.fixture
def face():
    return face_picture().copy()


@pytest.fixture
def tracker():
    return gazesdk.Tracker()


@pytest.fixture
def cli(capfd):
    """Runs the command line in this process; gives the exit status, standard output and standard error."""
    from gazesdk.cli import main

    def run(*arguments):
        return main([str(argument) for argument in arguments]), *capfd.readouterr()

    return run
