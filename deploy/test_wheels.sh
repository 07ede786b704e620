#!/usr/bin/env bash
# Installs the wheels of build_wheels.sh under qemu and tests them. `python` must have this gazesdk, for x86-64.
# shellcheck source=deploy/common.sh
source "$(dirname "$0")/common.sh"
require qemu-aarch64-static "apt-get install qemu-user-static"
[ $# -gt 0 ] || set -- 3.10 3.12
cd "$work" # away from the checkout's gazesdk/, which would hide the installed one

# qemu looks in such a root first. All runs on an AGX Orin in its factory power mode, with 8 of 12 cores on.
sysroot="$work/sysroot"
orin() { python "$root/deploy/orin_root.py" "$sysroot" "$@"; }
track='import sys, numpy, gazesdk, onnxruntime
assert gazesdk.Tracker().infer(numpy.load("face.npy")).primary
print("ok     a face with", sys.argv[1], "on Python", sys.version.split()[0], "and ONNX Runtime", onnxruntime.__version__)'
python -c 'import sys, cv2, numpy; numpy.save("face.npy", cv2.imread(sys.argv[1]))' "$root/tests/data/portraits/a_ahead.jpg"

for version in "$@"; do
  wheel=$(echo "$root"/dist/gazesdk-*-cp"${version/./}"-*aarch64.whl)
  [ -f "$wheel" ] || { echo "dist/ must hold one aarch64 wheel for Python $version" >&2; exit 1; }
  host=$(python_prefix "$version" linux-64)
  target=$(python_prefix "$version" linux-aarch64)
  # Orin's instruction set, and a kernel name that sets off the markers in pyproject.toml.
  arm=(qemu-aarch64-static -cpu cortex-a76 -r 5.15.148-tegra -L "$sysroot" "$target/bin/python$version")
  numpy=$([ "$version" = 3.10 ] && echo 1.21.6 || echo 1.26.4)
  # Hypothesis parses every module outside a folder of this name, which takes a minute under qemu.
  board="$work/board$version/site-packages" tools="$work/tools$version/site-packages"

  # fetch FOLDER REQUIREMENT...: the host's pip is many times faster than an emulated one.
  fetch() {
    [ -d "$1" ] || "$host/bin/python" -m pip install -q --only-binary :all: --target "$@" "numpy==$numpy" \
      --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64 --platform manylinux_2_35_aarch64
  }
  orin 0-7 12
  rm -rf "$board"
  fetch "$board" "$wheel" opencv-python-headless==4.8.0.74
  rm -rf "${board:?}"/{gazesdk*,cv2,opencv*}
  fetch "$tools" hypothesis pytest opencv-python-headless==4.8.0.74 scikit-image scipy
  # Compiling under qemu is slow, so the host does it, for what is imported.
  "$host/bin/python" -m compileall -qq -x '/(tests|sympy|mpmath|transformers|quantization)/' \
    "$target/lib/python$version/site-packages/pip" "$board" "$tools"/{_pytest,hypothesis,pluggy,scipy/{_lib,linalg,sparse,spatial,special}}

  # With no index, this fails if the wheel asks a Jetson for OpenCV, TensorRT or another numpy.
  rm -rf "$target/lib/python$version"/site-packages/gazesdk*
  PYTHONPATH="$board" "${arm[@]}" -m pip install -q --no-index --no-compile --no-warn-script-location "$wheel"
  "$host/bin/python" -m compileall -qq "$target/lib/python$version/site-packages/gazesdk"

  # Rewriting the asserts would compile Hypothesis again. The GIL's test is slow here, and the same on any CPU.
  PYTHONPATH="$board:$tools" "${arm[@]}" -m pytest -q -p no:cacheprovider --hypothesis-profile=emulated \
    --assert=plain "$root/tests/core" -k "not test_python_runs_while_it_crops"
  python "$root/deploy/check_wheel.py" "$wheel" -- env PYTHONPATH="$board" "${arm[@]}"
  PYTHONPATH="$board" "${arm[@]}" -c 'import av, sys; next(av.open(sys.argv[1]).decode(video=0))' \
    "$root/gazesdk/driver/demo_drive.mp4"
  for mode in "0-3 8" "0-3 6" "0,2-4 6"; do
    orin "${mode% *}" "${mode#* }"
    PYTHONPATH="$board" "${arm[@]}" -c "$track" "cores ${mode% *} of ${mode#* }"
  done
done
