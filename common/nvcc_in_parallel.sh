#!/usr/bin/env bash
# Does what `nvcc -c` does, in about two thirds of the time.
#
#   bash nvcc_in_parallel.sh NVCC OPTION... FILE
#
# nvcc parses a file for the host and for the device, one after the other. These are the same
# steps, as its --dryrun lists them, with the two passes side by side. The later pass would read an
# identifier of the module that the earlier one writes, so here each makes its own. If those
# differ, or anything else is unexpected, nvcc itself runs.
set -u

nvcc=("$@")
scratch=$(mktemp -d) || exec "$@"
trap 'rm -rf "$scratch"' EXIT

run_nvcc() {
  wait
  "${nvcc[@]}"
  exit
}

# run_steps NAME COMMAND...: stops at the first that fails, and keeps their output under NAME.
run_steps() {
  local step
  for step in "${@:2}"; do eval "$step" || return; done &>"$scratch/$1"
}

# Only nvcc can say in its own words that a step was killed.
was_killed() { (($1 > 128 && $1 < 255)); }

[[ " $* " == *" --keep "* ]] || set -- "$@" --keep --keep-dir "$scratch"
listing=$("$@" --dryrun 2>&1) || run_nvcc
steps=()
while IFS= read -r line; do
  [[ $line == '#$ '* ]] || run_nvcc
  line=${line#'#$ '}
  if [[ $line =~ ^[A-Z_]+= ]]; then
    export "${line?}"
  else
    steps+=("$line")
  fi
done <<<"$listing"

# The host's pass is cudafe++ and the preprocessing before it. The last step needs both passes.
host=() device=()
for ((i = 0; i + 1 < ${#steps[@]}; ++i)); do
  pass=device
  [[ ${steps[i]} == cudafe++* || ${steps[i + 1]} == cudafe++* ]] && pass=host
  step=${steps[i]/--gen_module_id_file /}
  if [[ $step =~ --module_id_file_name\ \"[^\"]*\" ]]; then
    step=${step/"${BASH_REMATCH[0]}"/"--gen_module_id_file --module_id_file_name \"\$scratch/$pass.id\""}
  fi
  if [[ $pass == host ]]; then host+=("$step"); else device+=("$step"); fi
done
[[ ${#host[@]} == 2 && ${steps[-1]} == *.cudafe1.cpp* ]] || run_nvcc

run_steps device "${device[@]}" &
run_steps host "${host[@]}"
status=$?
logs=(host)
if ((status == 0)); then
  logs+=(device)
  wait $!
  status=$?
fi
if ((status == 0)); then
  [[ -s $scratch/host.id && $(<"$scratch/host.id") == "$(<"$scratch/device.id")" ]] || run_nvcc
  logs+=(last)
  run_steps last "${steps[-1]}"
  status=$?
fi
was_killed "$status" && run_nvcc
cat "${logs[@]/#/$scratch/}"
exit "$status"
