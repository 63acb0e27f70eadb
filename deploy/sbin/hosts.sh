# shellcheck shell=bash disable=SC2154 # common.sh sets the variables
# Reaches the hosts of the workers file, through ssh.

# workers_file: prints its path, or nothing if there is none.
workers_file() {
    local named=${firesteel_workers_file:-${SPARK_WORKERS:-$SPARK_SLAVES}}
    if [[ $named ]]; then
        echo "$named"
    elif [[ -e $SPARK_CONF_DIR/workers ]]; then
        echo "$SPARK_CONF_DIR/workers"
    elif [[ -e $SPARK_CONF_DIR/slaves ]]; then
        echo "$SPARK_CONF_DIR/slaves"
    fi
}

# read_hosts: sets `hosts`, without repeats. Blanks separate them, and # starts a comment.
read_hosts() {
    local file host LC_ALL=C
    file=$(workers_file)
    hosts=(localhost)
    [[ $file ]] || return 0
    [[ -r $file && ! -d $file ]] || fail "cannot read the workers file $file"
    ! grep -qaP '\x00' -- "$file" || fail "$file holds NUL bytes, as UTF-16 does: save it as UTF-8"
    mapfile -t hosts < <(tr '\r' '\n' <"$file" |
        LC_ALL=C sed '1s/^\xef\xbb\xbf//; s/#.*//; s/[][]//g' | tr -s ' \t' '\n' |
        awk 'NF && !seen[$0]++')
    ((${#hosts[@]})) || fail "$file lists no host"
    for host in "${hosts[@]}"; do
        [[ $host =~ ^[[:alnum:]_:][[:alnum:]_.:@%-]*$ ]] ||
            fail "$file: ${host@Q} is not a host: write one name on each line"
    done
}

# on_host HOST COMMAND
on_host() {
    local options line
    read -rd '' -a options <<<"${SPARK_SSH_OPTS:--o StrictHostKeyChecking=accept-new}"
    ssh -n "${options[@]}" -- "$1" "$2" 2>&1 | while IFS= read -r line; do
        echo "$1: $line"
    done
    return "${PIPESTATUS[0]}"
}

# on_workers SCRIPT ARGUMENT...: Spark and Firesteel must have the same paths there as here.
on_workers() {
    local hosts host words command failed=() pause=${SPARK_WORKER_SLEEP:-$SPARK_SLAVE_SLEEP}
    local -A jobs=()
    read_hosts
    words=(env "SPARK_HOME=$SPARK_HOME" "SPARK_CONF_DIR=$firesteel_conf_dir" "$firesteel_sbin/$1"
        "${@:2}")
    command="cd ${SPARK_HOME@Q}; ${words[*]@Q}"
    for host in "${hosts[@]}"; do
        if [[ $SPARK_SSH_FOREGROUND ]]; then
            on_host "$host" "$command" || failed+=("$host")
        else
            on_host "$host" "$command" &
            jobs[$host]=$!
        fi
        [[ -z $pause ]] || sleep "$pause"
    done
    for host in "${!jobs[@]}"; do
        wait "${jobs[$host]}" || failed+=("$host")
    done
    ((${#failed[@]} == 0)) || fail "$1 failed on ${failed[*]}"
}

own_master_url() {
    local host port
    port=$(number SPARK_MASTER_PORT 7077) || exit
    host=$(master_host)
    # The master knows which name it gives for 0.0.0.0.
    [[ $host == *[^][0.:]* ]] || host=$(setting --host master --host "$host")
    [[ $host != *:* || $host == \[* ]] || host=[$host]
    echo "spark://$host:$port"
}

start_workers() {
    local url
    url=${FIRESTEEL_MASTER:-$(own_master_url)} || exit
    on_workers start-worker.sh "$url"
}
