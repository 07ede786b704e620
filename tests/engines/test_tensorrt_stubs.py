"""Type-checks the back end against TensorRT's signatures. Needs: pip install --no-deps tensorrt-stubs"""

import ast
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

import gazesdk.engines

MISTAKE = "import tensorrt\ntensorrt.IExecutionContext.execute_async_v2\n"


def parsable(stub):
    """A few signatures in the published stubs, none of them used here, are not valid Python."""

    def repaired(signature):
        try:
            ast.parse(f"{signature[0]} ...")
        except SyntaxError:
            return f"def {signature[1]}(self) -> None:"
        return signature[0]

    return re.sub(r"def (\w+)\(.*:$", repaired, stub, flags=re.MULTILINE)


def test_every_call_fits_the_stubs(tmp_path):
    try:
        stubs = [file for file in metadata.files("tensorrt-stubs") if file.suffix == ".pyi"]
    except metadata.PackageNotFoundError:
        pytest.skip("needs tensorrt-stubs")
    for stub in stubs:
        (tmp_path / stub).parent.mkdir(exist_ok=True)
        (tmp_path / stub).write_text(f"# mypy: ignore-errors\n{parsable(stub.read_text())}")
    (tmp_path / "mistake.py").write_text(MISTAKE)
    names = "cuda", "building", "tensorrt"
    for name in names:
        (tmp_path / f"our_{name}.py").write_text(
            Path(gazesdk.engines.__file__).with_name(f"{name}.py").read_text()
        )
    files = ["mistake.py", *(f"our_{name}.py" for name in names)]
    options = (
        "--check-untyped-defs",
        "--no-site-packages",
        "--ignore-missing-imports",
        "--follow-imports=silent",
    )
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *options, *files], cwd=tmp_path, capture_output=True, text=True
    )
    assert [line.partition(":")[0] for line in done.stdout.splitlines() if ": error:" in line] == [
        "mistake.py"
    ], done.stdout
