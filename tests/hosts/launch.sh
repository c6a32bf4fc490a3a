#!/usr/bin/env bash
# launch.sh hand|torchrun|mpirun PROGRAM [ARGUMENT...]
#
# Inside with_hosts.sh, starts a job of 3 PEs on host0 and 2 on host1. `torchrun` only sets that launcher's
# variables. MPIRUN names another mpirun than the one on PATH.
set -euo pipefail
on_host=$(dirname "$(readlink -f "$0")")/on_host.sh
way=$1
shift

if [[ $way == mpirun ]]; then
  mpirun=$(command -v "${MPIRUN:-mpirun}") || { echo "skipped: there is no mpirun" && exit 77; }
  # The hosts share no key file, so the key has to come through the launcher.
  export XDG_CONFIG_HOME=/dev/null OMPI_MCA_plm_rsh_agent=$on_host PRTE_MCA_plm_ssh_agent=$on_host
  exec "$on_host" host0 "$mpirun" --allow-run-as-root --bind-to none --host host0:3,host1:2 "${@@Q}"
fi

pes=()
for pe in 4 3 2 1 0; do
  node=$((pe / 3))
  case $way in
    hand) variables=(SYMRA_PE="$pe" SYMRA_PE_COUNT=5 SYMRA_JOB=tcp://host0:29500) ;;
    torchrun)
      variables=(RANK="$pe" WORLD_SIZE=5 LOCAL_RANK=$((pe % 3)) LOCAL_WORLD_SIZE=$((3 - node))
        MASTER_ADDR=host0 MASTER_PORT=29500 TORCHELASTIC_RUN_ID=none)
      ;;
  esac
  env "${variables[@]}" "$on_host" host$node "${@@Q}" &
  pes+=($!)
done
for pe in "${pes[@]}"; do wait "$pe"; done
