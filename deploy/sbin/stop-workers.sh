#!/usr/bin/env bash
# stop-workers.sh [--config FOLDER] [--keep-work]: runs stop-worker.sh on each host of the workers
# file.
# shellcheck source=deploy/sbin/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

[[ -z $* || $* == --keep-work ]] || fail "usage: ${0##*/} [--config FOLDER] [--keep-work]"
on_workers stop-worker.sh "$@"
