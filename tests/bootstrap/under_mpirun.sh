#!/usr/bin/env bash
# under_mpirun.sh SYMRA. The command under a real mpirun, on this host.
set -euo pipefail
symra=$1
command -v mpirun >/dev/null || { echo "skipped: there is no mpirun" && exit 77; }
mpirun=(mpirun --allow-run-as-root --oversubscribe --bind-to none)
perf=("$symra" perf --sizes 8 --seconds 0.01)

# expect_jobs JOBS PES COMMAND...
expect_jobs() {
  local output
  output=$("${@:3}")
  echo "$output"
  [[ $(grep -c "^allreduce: $2 PEs" <<<"$output") == "$1" ]]
}

expect_jobs 1 3 "${mpirun[@]}" -n 3 "${perf[@]}"
expect_jobs 2 3 "${mpirun[@]}" -n 2 "$symra" run -n 3 "${perf[@]}"
expect_jobs 1 2 "${mpirun[@]}" -n 1 "${perf[@]}" -n 2
if "$symra" info | grep 'PMIx.*for jobs'; then
  # As under srun, whose variables say less.
  expect_jobs 1 3 "${mpirun[@]}" -n 3 env -u OMPI_COMM_WORLD_SIZE "${perf[@]}"
fi
