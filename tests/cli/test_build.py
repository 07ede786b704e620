import subprocess
import sys

import pytest

from gazesdk.engines.loading import bundled_file

EYES = bundled_file("eyes.onnx")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.onnx"], "does not exist"),
        ([EYES, "-o", EYES], "it is also an input"),
        ([EYES, "-o", "plan.bin"], "must end in .engine"),
        ([EYES, "-o", "absent/plan.engine"], "its folder does not exist"),
        (["-o", "plan.engine"], "needs a model"),
    ],
)
def test_bad_input_is_refused_before_the_gpu_is_needed(cli, arguments, message):
    status, _, error = cli("build", *arguments)
    assert status == 1 and message in error


def test_it_needs_neither_torch_nor_onnx_and_says_what_is_missing(tmp_path):
    absent = "sys.modules.update(dict.fromkeys(['torch', 'onnx', 'tensorrt', 'pycuda']))"
    code = f"import sys; {absent}; from gazesdk.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "build", EYES, "-o", tmp_path / "a.engine"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "tensorrt is missing" in done.stderr and "pycuda is missing" in done.stderr
