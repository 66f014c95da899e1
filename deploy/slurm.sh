#!/bin/bash
# Runs one scenario on a Ray cluster that lasts as long as the job:
#   sbatch deploy/slurm.sh experiments/demo.yaml [--set KEY=VALUE]...
# gossip-emu must be on the PATH of every node. No shared file system is needed.
#SBATCH --job-name=gossip-emu
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=00:30:00
set -euo pipefail

RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token

# The script runs on the first node, which becomes the head. Jobs may share it, so ports differ.
ip=$(getent ahostsv4 "$SLURMD_NODENAME" | awk 'NR == 1 {print $1}')
port=$((20000 + SLURM_JOB_ID % 10000))
members=$((SLURM_JOB_NUM_NODES - 1))

gossip-emu cluster head --ip "$ip" --port "$port" --cpus "$SLURM_CPUS_PER_TASK" &
head=$!
trap 'kill "$head"' EXIT
if ((members)); then
    srun --nodes="$members" --ntasks="$members" --cpus-per-task="$SLURM_CPUS_PER_TASK" \
        --exclude="$SLURMD_NODENAME" \
        gossip-emu cluster join "$ip:$port" --cpus "$SLURM_CPUS_PER_TASK" &
fi

gossip-emu cluster status "$ip:$port" --wait-for "$SLURM_JOB_NUM_NODES"
gossip-emu run "$@" --set runtime.address="$ip:$port"
