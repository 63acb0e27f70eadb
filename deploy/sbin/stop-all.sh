#!/usr/bin/env bash
# stop-all.sh [--config FOLDER]: stops the workers with their work, and then this host's master. It
# always waits, so Spark's --wait changes nothing.
# shellcheck source=deploy/sbin/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

[[ -z $* || $* == --wait ]] || fail "usage: ${0##*/} [--config FOLDER]"
(on_workers stop-worker.sh)
status=$?
stop_daemon master 1 TERM && exit $status
