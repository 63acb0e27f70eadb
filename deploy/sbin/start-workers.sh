#!/usr/bin/env bash
# start-workers.sh [--config FOLDER]: starts workers on each host of the workers file. They join the
# masters in FIRESTEEL_MASTER, or else the master of this host.
# shellcheck source=deploy/sbin/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

(($# == 0)) || fail "usage: ${0##*/} [--config FOLDER]"
start_workers
