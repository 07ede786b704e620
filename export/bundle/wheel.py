"""Gets the one release of Google's wheel that holds the models."""

import hashlib
import io
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

REQUIREMENT = "mediapipe==0.10.21"
SHA256 = "05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3"
# The models are the same for every platform; naming one lets the hash be pinned.
PLATFORM = ("--python-version=3.11", "--platform=manylinux_2_28_x86_64", "--only-binary=:all:")


def mediapipe_wheel(local_copy: str = "") -> zipfile.ZipFile:
    content = Path(local_copy).read_bytes() if local_copy else _download()
    digest = hashlib.sha256(content).hexdigest()
    if digest != SHA256:
        raise SystemExit(
            f"{local_copy or REQUIREMENT} has sha256 {digest}, but the cp311 manylinux_2_28_x86_64 wheel of "
            f"{REQUIREMENT} has {SHA256}"
        )
    return zipfile.ZipFile(io.BytesIO(content))


def _download() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", *PLATFORM]
        if subprocess.run([*pip, "--dest", folder, REQUIREMENT], check=False).returncode:
            raise SystemExit(f"cannot download {REQUIREMENT}; set GAZESDK_MEDIAPIPE_WHEEL to a local copy")
        return next(Path(folder).glob("*.whl")).read_bytes()
