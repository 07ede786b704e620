# shellcheck shell=bash
# Shared by the scripts beside it. All that they fetch or build stays under build/deploy.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work="$root/build/deploy"
mkdir -p "$work"
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
# Most installed modules are never imported. The rest are compiled on first use, and kept.
export PIP_COMPILE=0 PYTHONDONTWRITEBYTECODE=

# require PROGRAM CURE
require() {
  command -v "$1" >/dev/null || { echo "$1 is missing: $2" >&2; exit 1; }
}

# python_prefix VERSION PLATFORM: prints the folder of that Python, fetching it the first time.
python_prefix() {
  local prefix="$work/python$1-$2"
  if [ ! -e "$prefix/.complete" ]; then
    require micromamba "install it; it fetches the Pythons for both architectures from conda-forge"
    rm -rf "$prefix"
    micromamba create -q -y -p "$prefix" --platform "$2" -c conda-forge "python=$1" pip >&2 || exit 1
    touch "$prefix/.complete"
  fi
  echo "$prefix"
}

# build_python VERSION: prints an x86-64 Python of that version that has the build tools.
build_python() {
  local prefix
  prefix=$(python_prefix "$1" linux-64) || exit 1
  "$prefix/bin/python" -m pip install -q --no-warn-script-location build 'auditwheel>=6.8' patchelf wheel >&2 || exit 1
  echo "$prefix/bin/python"
}
