#!/usr/bin/env bash
# Runs the tests. Those that need a GPU, nvcc, a browser or Slurm are skipped where there is none.
set -eu
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

need_emulator
need_python_packages test
install_python_packages instructor plot watch more-tests || true
has bwrap || install_package bubblewrap bubblewrap || true
has unzip || install_package unzip unzip || true
unset MAKEFLAGS MAKELEVEL ARGS # Tests run make themselves.
cd "$ROOT"
exec "$PYTHON" -m pytest -q --numprocesses auto --dist worksteal "$@"
