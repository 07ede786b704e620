import subprocess
import sys
from pathlib import Path

from pictures import portrait, write_video

ROOT = Path(__file__).parents[1]


def test_track_gaze(tmp_path):
    video = write_video(tmp_path / "clip.avi", [portrait("a", shot) for shot in ("right", "shut")])
    printed = subprocess.check_output([sys.executable, ROOT / "examples/track_gaze.py", video], text=True)
    first, second = printed.splitlines()
    assert first.startswith(("frame 0, face 0: yaw +2", "frame 0, face 0: yaw +3"))
    assert second == "frame 1, face 0: shut (from the head)"
