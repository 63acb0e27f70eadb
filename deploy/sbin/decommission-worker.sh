#!/usr/bin/env bash
# decommission-worker.sh [--config FOLDER] [--block-until-exit]: has this host's workers take no new
# work, and tell Spark's drivers to move off them. They run until they are stopped.
# shellcheck source=deploy/sbin/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

[[ -z $* || $* == --block-until-exit ]] ||
    fail "usage: ${0##*/} [--config FOLDER] [--block-until-exit]"
instances=$(number SPARK_WORKER_INSTANCES 1) || exit

pids=()
for ((n = 1; n <= instances; n++)); do
    if ! find_daemon worker $n; then
        echo "no worker $n to decommission"
        continue
    fi
    is_ours worker || fail "worker $n is Spark's, so use Spark's script"
    [[ $(worker_setting spark.decommission.enabled) == true ]] ||
        fail "worker $n is not known to have spark.decommission.enabled"
    echo "decommissioning worker $n"
    kill -s "$(worker_setting spark.worker.decommission.signal)" "$pid" || exit
    pids+=("$pid")
done
for pid in "${pids[@]}"; do
    [[ -z $* ]] || wait_for_exit "$pid"
done
