#!/usr/bin/env bash
# Runs one enhancer-ray command on a Ray cluster made of this job's nodes:
#
#   sbatch deploy/slurm.sh tune paper1-grid -o /shared/runs/paper1-grid
#
# Activate the environment first. It, the run's folder and your home must be on shared storage.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --gpus-per-node=4
#SBATCH --time=12:00:00
#SBATCH --requeue
set -euo pipefail

# Nodes are shared with other users, so the cluster gets a token of its own.
RAY_AUTH_TOKEN=$(openssl rand -hex 32)
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

head=$SLURMD_NODENAME
port=$((20000 + SLURM_JOB_ID % 10000))
node=(--block --num-cpus="$SLURM_CPUS_PER_TASK" --num-gpus="${SLURM_GPUS_ON_NODE:-0}")
step=(srun --overlap --cpus-per-task="$SLURM_CPUS_PER_TASK")

wait_for_nodes() {
  for _ in $(seq 60); do
    timeout 30 python -c "import ray; ray.init('$head:$port'); assert len(ray.nodes()) >= $1" \
      2>/dev/null && return
    sleep 5
  done
  echo "Ray did not start on $1 nodes" >&2
  return 1
}

"${step[@]}" --nodes=1 --ntasks=1 --nodelist="$head" \
  ray start --head --port="$port" --include-dashboard=false "${node[@]}" &
wait_for_nodes 1
if ((others = SLURM_JOB_NUM_NODES - 1)); then
  "${step[@]}" --nodes="$others" --ntasks="$others" --exclude="$head" \
    ray start --address="$head:$port" "${node[@]}" &
  wait_for_nodes "$SLURM_JOB_NUM_NODES"
fi

# Slurm ends the Ray processes when this script does.
enhancer-ray "$@" --address "$head:$port"
