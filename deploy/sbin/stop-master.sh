#!/usr/bin/env bash
# stop-master.sh [--config FOLDER]: stops this host's master. Jobs keep running.
# shellcheck source=deploy/sbin/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

(($# == 0)) || fail "usage: ${0##*/} [--config FOLDER]"
stop_daemon master 1 TERM
