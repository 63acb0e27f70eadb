# shellcheck shell=bash
# Every script here sources this first. It takes --config off the arguments, finds Spark and the
# program, and loads spark-env.sh.

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

warn() {
    echo "${0##*/}: warning: $*" >&2
}

# number VARIABLE DEFAULT: prints its value, once that is known to be safe in arithmetic. Kubernetes
# may have put a URL in a port's variable, which the daemons ignore too.
number() {
    local value=${!1:-$2}
    [[ $1 != *_PORT || $value != *://* ]] || value=$2
    [[ $value =~ ^[0-9]{1,9}$ ]] || fail "$1: \"$value\" is not a whole number"
    echo $((10#$value))
}

# master_host: the name that this host's master has, unless a flag gives another.
master_host() {
    echo "${SPARK_MASTER_HOST:-${SPARK_MASTER_IP:-$(hostname -f 2>/dev/null || hostname)}}"
}

if [[ $1 == --config ]]; then
    [[ -d $2 ]] || fail "--config: \"$2\" is not a folder"
    SPARK_CONF_DIR=$2
    shift 2
fi

# A link to a script, in Spark's own sbin, finds Spark as Spark's scripts do.
if [[ -z $SPARK_HOME && -d $(dirname "$0")/../jars ]]; then
    SPARK_HOME=$(dirname "$0")/..
fi
[[ $SPARK_HOME || $SPARK_CONF_DIR ]] || fail "set SPARK_HOME to Spark's folder"
[[ -z $SPARK_HOME ]] || SPARK_HOME=$(realpath -ms -- "$SPARK_HOME")
SPARK_CONF_DIR=$(realpath -ms -- "${SPARK_CONF_DIR:-$SPARK_HOME/conf}")
export SPARK_HOME SPARK_CONF_DIR

# spark-env.sh may change these, but the other hosts must find it where we did.
firesteel_conf_dir=$SPARK_CONF_DIR
firesteel_workers_file=${SPARK_WORKERS:-$SPARK_SLAVES}
firesteel_sbin=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

if [[ -z $FIRESTEEL_SPARK_ENV && -z $SPARK_ENV_LOADED && -e $SPARK_CONF_DIR/spark-env.sh ]]; then
    FIRESTEEL_SPARK_ENV=$SPARK_CONF_DIR/spark-env.sh
fi
# shellcheck source=deploy/sbin/load-spark-env.sh
[[ -z $FIRESTEEL_SPARK_ENV ]] || source "$firesteel_sbin/load-spark-env.sh"
set +eu # which it may have turned on
[[ $SPARK_HOME ]] || fail "set SPARK_HOME to Spark's folder"

firesteel=$(realpath -m "$firesteel_sbin/../../../bin/firesteel")
export FIRESTEEL_START_SCRIPT=1

# setting NAME DAEMON ARGUMENT...: prints the value that such a daemon would have.
setting() {
    "$firesteel" config "${@:2}" 2>/dev/null | awk -v name="$1" '$1 == name { print $2 }'
}

# shellcheck source=deploy/sbin/daemons.sh
source "$firesteel_sbin/daemons.sh"
# shellcheck source=deploy/sbin/hosts.sh
source "$firesteel_sbin/hosts.sh"
