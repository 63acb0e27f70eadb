#!/usr/bin/env bash
# stop-worker.sh [--config FOLDER] [--keep-work]: stops this host's workers and, as Spark's script
# does, their executors and drivers. With --keep-work, those run on for the next start-worker.sh.
# shellcheck source=deploy/sbin/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

case $* in
'') signal=INT ;;
--keep-work) signal=TERM ;;
*) fail "usage: ${0##*/} [--config FOLDER] [--keep-work]" ;;
esac
instances=$(number SPARK_WORKER_INSTANCES 1) || exit

for ((n = 1; n <= instances; n++)); do
    if [[ $signal == TERM ]] && find_daemon worker $n; then
        [[ $(worker_setting spark.firesteel.worker.orphanTimeout) == [1-9]* ]] ||
            fail "worker $n is not known to have spark.firesteel.worker.orphanTimeout," \
                "without which its work would end"
    fi
done
status=0
for ((n = 1; n <= instances; n++)); do
    stop_daemon worker $n $signal || status=1
done
exit $status
