#!/usr/bin/env bash
# Sourced by the other scripts. It uses what is installed, fetches what is missing, and otherwise
# prints the command to run. With everything present it needs no network.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TOOLS=$ROOT/.tools
VENV=$ROOT/.venv
export PATH=$PATH:$TOOLS/bin
export PYTHONPATH=$ROOT/grader${PYTHONPATH:+:$PYTHONPATH}

fail() {
  printf 'warpgrade: %s\n' "$1" >&2
  exit 2
}

has() { command -v "$1" >/dev/null; }

# Runs a fetch, after any other in this checkout. Its output is shown only if it fails.
fetch() {
  local what=$1 output
  shift
  echo "Fetching $what ..." >&2
  output=$(flock "$ROOT/scripts" "$@" 2>&1) || { tail -n 5 <<<"$output" >&2 && false; }
}

# install_package DEBIAN_NAMES CONDA_NAMES: through apt as root, or else from conda-forge.
install_package() {
  local -a names
  local conda verb=create
  if ((EUID == 0)) && has apt-get; then
    read -ra names <<<"$1"
    fetch "$1" env DEBIAN_FRONTEND=noninteractive bash -c \
      'apt-get update -q -o Acquire::Retries=0; apt-get install -qy --no-install-recommends "$@"' - "${names[@]}"
    return
  fi
  read -ra names <<<"$2"
  [[ -d $TOOLS/conda-meta ]] && verb=install
  conda=$(command -v micromamba mamba conda | head -n 1)
  [[ $conda && $2 ]] &&
    fetch "$2" "$conda" "$verb" -qy -p "$TOOLS" --override-channels -c conda-forge "${names[@]}"
}

# need DEBIAN_NAMES CONDA_NAMES TEST...: makes the test succeed, or ends the script.
need() {
  "${@:3}" || { install_package "$1" "$2" && "${@:3}"; } ||
    fail "$1 is missing. Install it with: sudo apt install $1"
}

seems_to_have_gpu() {
  [[ -e /dev/nvidiactl || -e /dev/dxg ]] && { has nvcc || [[ -x /usr/local/cuda/bin/nvcc ]]; }
}

has_boost() {
  [[ -e $TOOLS/lib/libboost_context.so ]] ||
    [[ $("${CXX:-g++}" -print-file-name=libboost_context.so) == /* ]]
}

need_emulator() { need libboost-context-dev libboost-devel has_boost; }

# try_once NAME DEBIAN_NAMES CONDA_NAMES: installs an optional package. A fetch that has failed is
# not tried again on every run, since a GPU node often has no network.
try_once() {
  [[ -e $ROOT/build/.no-$1 ]] || install_package "$2" "$3" ||
    { mkdir -p "$ROOT/build" && touch "$ROOT/build/.no-$1"; } 2>/dev/null || true
}

# A GPU grading uses the emulator's checks if it can.
want_emulator() { has_boost || try_once boost libboost-context-dev libboost-devel; }

# names_opencl WORD...: whether any word is the name or the folder of an OpenCL assignment.
names_opencl() {
  local word folder
  for word; do
    for folder in "assignments/$word" "$ROOT/assignments/$word" "$word"; do
      [[ -f $folder/assignment.toml ]] || continue
      grep -Eqa "^[[:space:]]*api *= *[\"']opencl" "$folder/assignment.toml" && return
      break
    done
  done
  false
}

has_opencl_headers() {
  [[ -e /usr/include/CL/cl.h || -e $TOOLS/include/CL/cl.h ]] ||
    "${CXX:-g++}" -E -xc++ - <<<'#include <CL/cl.h>' &>/dev/null
}

has_opencl_device() {
  [[ -e /etc/OpenCL/vendors/pocl.icd || -e $TOOLS/etc/OpenCL/vendors/pocl.icd ]] ||
    "$PYTHON" -P -m warpgrade.backends.opencl.probe 2>/dev/null
}

need_opencl_headers() { need ocl-icd-opencl-dev "opencl-headers ocl-icd-system" has_opencl_headers; }

# PoCL is fetched only where no device will do. Oclgrind is optional, and only Debian packages it.
need_opencl() {
  need_opencl_headers
  has_opencl_device || install_package pocl-opencl-icd "pocl-cpu ocl-icd-system" || true
  has oclgrind || try_once oclgrind oclgrind ""
}

# Sets PYTHON to the path of the first that is new enough.
find_python() {
  local name code='import sys; assert sys.version_info >= (3, 11); print(sys.executable)'
  for name in "$VENV/bin/python" python3 python3.{14,13,12,11} "$TOOLS/bin/python3"; do
    PYTHON=$("$name" -SI -c "$code" 2>/dev/null) && return
  done
  false
}

# describe_python FOLDER...: changes when a package in one of the folders does, or what is needed.
describe_python() {
  echo "$PYTHON $PYTHONPATH ${HOME-}"
  stat --format %y "$ROOT/pyproject.toml" "$@" 2>&1
}

# find_missing_packages EXTRA...: sets `missing`. Asking Python takes up to a tenth of a grading's
# time, so an answer of "none" is kept for as long as the folders of its packages stay as they are.
find_missing_packages() {
  local IFS=- answer
  local -a folders
  local kept=$ROOT/build/.packages-$*
  missing=()
  mapfile -t folders 2>/dev/null <"$kept.folders" &&
    [[ -r $kept && $(describe_python "${folders[@]}") == "$(<"$kept")" ]] && return
  answer=$("$PYTHON" "$ROOT/scripts/missing_packages.py" "$@") || return 0
  if [[ $answer ]]; then
    mapfile -t missing <<<"$answer"
  else
    mapfile -t folders < <("$PYTHON" -Pc 'import sys; print(*sys.path, sep="\n")')
    { mkdir -p "$ROOT/build" && printf '%s\n' "${folders[@]}" >"$kept.folders" &&
      describe_python "${folders[@]}" >"$kept"; } 2>/dev/null || true
  fi
}

# install_python_packages EXTRA...: those of pyproject.toml's that are missing or too old go into .venv.
install_python_packages() {
  local -a missing
  find_missing_packages "$@"
  ((${#missing[@]})) || return 0
  if [[ ! -x $VENV/bin/pip ]]; then
    "$PYTHON" -c 'import ensurepip' 2>/dev/null || install_package python3-venv python ||
      fail "Python's venv module is missing. Install it with: sudo apt install python3-venv"
    "$PYTHON" -c 'import ensurepip' 2>/dev/null || PYTHON=$TOOLS/bin/python3
    fetch "a Python environment" "$PYTHON" -m venv --system-site-packages "$VENV" || return
    # If this Python is itself in an environment, the new one must see that one's packages too.
    "$PYTHON" -c 'import site; print(*site.getsitepackages(), sep="\n")' \
      >"$("$VENV/bin/python" -c 'import site; print(site.getsitepackages()[0])')/parent.pth"
    PYTHON=$VENV/bin/python
    find_missing_packages "$@"
  fi
  fetch "${missing[*]}" "$PYTHON" -m pip install --quiet --retries 1 "${missing[@]}"
}

need_python_packages() {
  install_python_packages "$@" || fail "Some Python packages are missing. With a network, run: \
$PYTHON -m pip install $("$PYTHON" "$ROOT/scripts/missing_packages.py" "$@" | sed "s/.*/'&'/" | paste -sd ' ')"
}

need g++ "" has "${CXX:-g++}"
need python3.11 python find_python
