#!/usr/bin/env bash
# start-worker.sh [--config FOLDER] MASTER_URL [OPTION...]: starts SPARK_WORKER_INSTANCES workers on
# this host. Each after the first takes the next ports.
# shellcheck source=deploy/sbin/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

# As in Spark: the address of the host's name or, if that is loopback, of an interface.
own_address() {
    { getent ahostsv4 "$HOSTNAME"; hostname -I | tr ' ' '\n'; echo 127.0.0.1 last; } |
        awk 'NF && ($1 !~ /^127\./ || $2 == "last") { print $1; exit }'
}

(($#)) || fail "usage: ${0##*/} [--config FOLDER] MASTER_URL [OPTION...]"
[[ " $* " != *" --help "* && $* != -h ]] || exec "$firesteel" worker --help
instances=$(number SPARK_WORKER_INSTANCES 1) || exit
port=$(number SPARK_WORKER_PORT 0) || exit
web_port=$(number SPARK_WORKER_WEBUI_PORT 8081) || exit
[[ ! -v SPARK_NO_DAEMONIZE ]] || ((instances < 2)) ||
    warn "with SPARK_NO_DAEMONIZE, only the first of SPARK_WORKER_INSTANCES runs"

host=()
[[ $SPARK_LOCAL_HOSTNAME || $SPARK_LOCAL_IP ]] || host=(--host "$(own_address)")
status=0
for ((n = 0; n < instances; n++)); do
    start_daemon worker $((n + 1)) "${host[@]}" --port $((port ? port + n : 0)) \
        --webui-port $((web_port ? web_port + n : 0)) "$@" || status=1
done
exit $status
