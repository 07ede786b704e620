import pytest
from typer.testing import CliRunner

from gazesdk import InputError
from gazesdk_export.training import weights
from gazesdk_export.training.__main__ import app

SOURCES = "fairface", "pointing", "facekit", "avatars", "intel", "wheel", "landmarker", "openpilot"


def test_a_stopped_rebuild_goes_on_from_the_stage_that_it_was_in(tmp_path, monkeypatch):
    ran = []

    def second(rebuild):
        ran.append("second")
        if len(ran) == 2:
            raise KeyboardInterrupt

    stages = {
        "first": lambda _: ran.append("first"),
        "second": second,
        "third": lambda _: ran.append("third"),
    }
    monkeypatch.setattr(weights, "STAGES", stages)
    rebuild = weights.Rebuild(None, tmp_path / "work")
    with pytest.raises(KeyboardInterrupt):
        rebuild.run()
    rebuild.run(["second"])
    rebuild.run()
    assert ran == ["first", "second", "second", "third"]
    with pytest.raises(InputError, match="no stage fourth"):
        rebuild.run(["fourth"])


def test_a_folder_with_no_photos_is_named_and_nothing_counts_as_finished(tmp_path):
    options = [word for name in (*SOURCES, "work") for word in (f"--{name}", str(tmp_path))]
    result = CliRunner().invoke(app, [*options, "--only", "labels"])
    assert result.exit_code == 1 and f"{tmp_path} holds no .jpg files" in result.output
    assert not list((tmp_path / "finished").iterdir())
