#!/usr/bin/env bash
# Installs the wheels of build_wheels.sh under qemu and tests them. `python` must have this gazesdk, for x86-64.
# shellcheck source=deploy/common.sh
source "$(dirname "$0")/common.sh"
require qemu-aarch64-static "apt-get install qemu-user-static"
[ $# -gt 0 ] || set -- 3.10 3.12
cd "$work" # away from the checkout's gazesdk/, which would hide the installed one

# qemu looks here first. Shown the host's x86 /proc/cpuinfo, ONNX Runtime crashes as it loads.
sysroot="$work/sysroot"
mkdir -p "$sysroot/proc"
ln -sfn /usr/aarch64-linux-gnu/lib "$sysroot/lib"
for ((core = 0; core < $(nproc --all); core++)); do
  printf '%s\t: %s\n' processor "$core" Features "fp asimd aes pmull sha1 sha2 crc32 atomics fphp asimdhp asimddp" \
    "CPU implementer" 0x41 "CPU architecture" 8 "CPU variant" 0x4 "CPU part" 0xd0b "CPU revision" 1
  echo
done >"$sysroot/proc/cpuinfo"

for version in "$@"; do
  wheel=$(echo "$root"/dist/gazesdk-*-cp"${version/./}"-*aarch64.whl)
  [ -f "$wheel" ] || { echo "dist/ must hold one aarch64 wheel for Python $version" >&2; exit 1; }
  host=$(python_prefix "$version" linux-64)
  target=$(python_prefix "$version" linux-aarch64)
  # Orin's instruction set, and a kernel name that sets off the markers in pyproject.toml.
  arm=(qemu-aarch64-static -cpu cortex-a76 -r 5.15.148-tegra -L "$sysroot" "$target/bin/python$version")
  numpy=$([ "$version" = 3.10 ] && echo 1.21.6 || echo 1.26.4)
  board="$work/board$version" tools="$work/tools$version"

  # fetch FOLDER REQUIREMENT...: the host's pip is many times faster than an emulated one.
  fetch() {
    [ -d "$1" ] || "$host/bin/python" -m pip install -q --only-binary :all: --target "$@" "numpy==$numpy" \
      --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64 --platform manylinux_2_35_aarch64
  }
  rm -rf "$board"
  fetch "$board" "$wheel" opencv-python-headless==4.8.0.74
  rm -rf "${board:?}"/{gazesdk*,cv2,opencv*}
  fetch "$tools" hypothesis pytest opencv-python-headless==4.8.0.74 scikit-image scipy
  "$host/bin/python" -m compileall -q "$target/lib/python$version/site-packages/pip"

  # With no index, this fails if the wheel asks a Jetson for OpenCV, TensorRT or another numpy.
  rm -rf "$target/lib/python$version"/site-packages/gazesdk*
  PYTHONPATH="$board" "${arm[@]}" -m pip install -q --no-index --no-compile --no-warn-script-location "$wheel"

  PYTHONPATH="$board:$tools" "${arm[@]}" -m pytest -q -p no:cacheprovider "$root/tests/core"
  python "$root/deploy/check_wheel.py" "$wheel" -- env PYTHONPATH="$board" "${arm[@]}"
done
