#!/usr/bin/env bash
# start-all.sh [--config FOLDER]: starts a master here, and then the workers. As with Spark's
# script, running it again starts whatever is missing.
# shellcheck source=deploy/sbin/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

(($# == 0)) || fail "usage: ${0##*/} [--config FOLDER]"
start_daemon master 1 --host "$(master_host)"
status=$?
start_workers && exit $status
