#!/usr/bin/env bash
# Cross-builds aarch64 wheels into dist/, on x86-64: for JetPack 6 (Python 3.10) and 7 (3.12), or those named.
# shellcheck source=deploy/common.sh
source "$(dirname "$0")/common.sh"
require aarch64-linux-gnu-g++ "apt-get install g++-aarch64-linux-gnu"
[ $# -gt 0 ] || set -- 3.10 3.12

for version in "$@"; do
  python=$(build_python "$version")
  target=$(python_prefix "$version" linux-aarch64)
  raw="$work/unaudited$version"
  rm -rf "$raw"
  # The host's Python runs the build and converts the models; the target's lends its headers.
  # The symbols stay in, for profiles on the board and for the NEON check.
  CXX=aarch64-linux-gnu-g++ \
    SETUPTOOLS_EXT_SUFFIX=".cpython-${version/./}-aarch64-linux-gnu.so" \
    "$python" -m pip wheel -q --no-deps --wheel-dir "$raw" "$root" \
    -Ccmake.define.Python_INCLUDE_DIR="$target/include/python$version" \
    -Ccmake.define.CMAKE_STRIP=true -Cinstall.strip=false
  "$python" -m wheel tags --remove --platform-tag linux_aarch64 "$raw"/*.whl >/dev/null
  # auditwheel names the oldest glibc and libstdc++ that the code can run on.
  PATH="$(dirname "$python"):$PATH" auditwheel repair --ldpaths /usr/aarch64-linux-gnu/lib \
    --wheel-dir "$raw/audited" "$raw"/*.whl
  wheel=$(echo "$raw"/audited/*.whl)
  if ! [[ $wheel =~ manylinux_2_([0-9]+)_aarch64\.whl$ ]] || ((BASH_REMATCH[1] > 35)); then
    echo "${wheel##*/} needs more than JetPack 6's glibc 2.35: build on Debian 12 or Ubuntu 22.04" >&2
    exit 1
  fi
  mkdir -p "$root/dist"
  rm -f "$root"/dist/gazesdk-*-cp"${version/./}"-*aarch64.whl
  mv "$wheel" "$root/dist"
  echo "Wrote dist/${wheel##*/}"
done
