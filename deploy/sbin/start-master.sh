#!/usr/bin/env bash
# start-master.sh [--config FOLDER] [OPTION...]: starts a master on this host.
# shellcheck source=deploy/sbin/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

[[ " $* " != *" --help "* && $* != -h ]] || exec "$firesteel" master --help
start_daemon master 1 --host "$(master_host)" "$@"
