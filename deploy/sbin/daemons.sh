# shellcheck shell=bash disable=SC2154 # common.sh sets the variables
# Starts and signals the daemons of this host. A DAEMON is "master" or "worker", and an INSTANCE
# counts from 1. The log and pid files have Spark's names, so whatever watches them still can.

# spark_class DAEMON
spark_class() {
    echo "org.apache.spark.deploy.$1.${1^}"
}

# file_stem DAEMON INSTANCE
file_stem() {
    echo "spark-${SPARK_IDENT_STRING:-${USER:-$(id -un)}}-$(spark_class "$1")-$2"
}

# pid_file DAEMON INSTANCE: where USER is unset, as in a container, Spark 3 leaves the name out.
pid_file() {
    local folder=${SPARK_PID_DIR:-/tmp} nameless
    nameless=$folder/spark--$(spark_class "$1")-$2.pid
    if [[ -z $SPARK_IDENT_STRING$USER && -O $nameless ]]; then
        echo "$nameless"
    else
        echo "$folder/$(file_stem "$@").pid"
    fi
}

# is_alive PID: unlike kill -0, it is false for a zombie.
is_alive() {
    grep -qs '^State:\s*[^ZX[:space:]]' "/proc/$1/status"
}

# find_daemon DAEMON INSTANCE: if it runs, sets `pid`, and `command` to its command line. It may be
# one of Spark's. A stale file may hold the id of some other process.
find_daemon() {
    pid=$(cat "$(pid_file "$@")" 2>/dev/null)
    [[ $pid =~ ^[0-9]+$ ]] && mapfile -d '' command 2>/dev/null <"/proc/$pid/cmdline" &&
        { is_ours "$1" || [[ " ${command[*]} " == *" $(spark_class "$1") "* ]]; }
}

# is_ours DAEMON: whether find_daemon has found Firesteel's.
is_ours() {
    [[ ${command[0]} == */firesteel && ${command[1]} == "$1" ]]
}

# worker_setting NAME: its value for the worker that find_daemon has found, given the arguments and
# the environment that it was started with.
worker_setting() {
    is_ours worker && (
        mapfile -d '' variables <"/proc/$pid/environ"
        export "${variables[@]}" 2>/dev/null
        cd "/proc/$pid/cwd" && setting "$1" "${command[@]:1}"
    )
}

# rotate FILE
rotate() {
    local count
    count=$(number SPARK_LOG_MAX_FILES 5) || exit
    [[ -e $1 ]] || return 0
    for (( ; count > 1; count--)); do
        [[ ! -e $1.$((count - 1)) ]] || mv -- "$1.$((count - 1))" "$1.$count"
    done
    mv -- "$1" "$1.1"
}

# write_pid FILE PID: the folder may be /tmp, so it follows no link that another user has left.
write_pid() {
    mkdir -p -- "${1%/*}" && rm -f -- "$1" && (set -C && echo "$2" >"$1")
}

# start_daemon DAEMON INSTANCE ARGUMENT...: returns once its ports are open, or it has failed.
start_daemon() {
    local daemon=$1 instance=$2 pid command log pid_file
    if find_daemon "$daemon" "$instance"; then
        echo "$daemon $instance is running as process $pid. Stop it first." >&2
        return 1
    fi
    pid_file=$(pid_file "$daemon" "$instance")
    command=(nice -n "${SPARK_NICENESS:-0}" "$firesteel" "$daemon" "${@:3}")
    if [[ -v SPARK_NO_DAEMONIZE ]]; then
        write_pid "$pid_file" $$ || warn "the stop script will not find the $daemon"
        exec "${command[@]}"
    fi

    log=${SPARK_LOG_DIR:-$SPARK_HOME/logs}/$(file_stem "$daemon" "$instance")-$HOSTNAME.out
    { mkdir -p -- "${log%/*}" && rotate "$log" && : >"$log"; } ||
        fail "cannot write the log: set SPARK_LOG_DIR"
    write_pid "$pid_file" '' || fail "cannot write the pid file: set SPARK_PID_DIR"
    echo "starting $daemon $instance, logging to $log"
    # Bash ignores these two signals in what it puts in the background.
    (trap - INT QUIT && exec setsid "${command[@]}") >>"$log" 2>&1 </dev/null &
    pid=$!
    write_pid "$pid_file" $pid

    until grep -q 'with its web port at' "$log" || ! is_alive $pid; do
        sleep 0.05
    done
    if is_alive $pid; then
        grep -E '^\S+ WARN ' "$log" >&2
        return 0
    fi
    rm -f -- "$pid_file"
    echo "$daemon $instance did not start:" >&2
    tail -n 20 "$log" >&2
    return 1
}

# wait_for_exit PID [SECONDS]
wait_for_exit() {
    local start=$SECONDS
    while is_alive "$1"; do
        [[ -z $2 ]] || ((SECONDS - start < $2)) || return 1
        sleep 0.05
    done
}

# stop_daemon DAEMON INSTANCE SIGNAL: it waits, so that a start can follow at once.
stop_daemon() {
    local signal=$3 pid command
    if ! find_daemon "$1" "$2"; then
        echo "no $1 $2 to stop"
        return 0
    fi
    if ! is_ours "$1"; then
        signal=TERM # a JVM that Spark's scripts started ignores SIGINT
    fi
    echo "stopping $1 $2"
    kill -s "$signal" "$pid" || return
    wait_for_exit "$pid" 90 || fail "process $pid is still running after 90 s"
    rm -f -- "$(pid_file "$1" "$2")"
}
