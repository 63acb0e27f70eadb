# shellcheck shell=bash
# Sources the spark-env.sh that FIRESTEEL_SPARK_ENV names, and exports all that it sets. Both the
# program and the scripts here use this. It is no function, since `declare` would then be local.

if [[ ! -f $FIRESTEEL_SPARK_ENV || ! -r $FIRESTEEL_SPARK_ENV ]]; then
    echo "firesteel: $FIRESTEEL_SPARK_ENV is not a file that $(id -un) can read" >&2
    exit 2
fi
[[ $FIRESTEEL_SPARK_ENV == /* ]] || FIRESTEEL_SPARK_ENV=$PWD/$FIRESTEEL_SPARK_ENV

# Bash would take a byte order mark, or the CR at the end of a line, as part of a word.
firesteel_text=$(LC_ALL=C sed '1s/^\xef\xbb\xbf//; s/\r$//; s/\r/\n/g' "$FIRESTEEL_SPARK_ENV" 2>&1 |
    tr '\0' '\1')
if [[ $firesteel_text == *$'\1'* ]]; then
    echo "firesteel: $FIRESTEEL_SPARK_ENV holds NUL bytes, as UTF-16 does: save it as UTF-8" >&2
    exit 2
fi
# After a syntax error, bash would skip the rest of the file and go on.
if ! bash -O extglob -n <<<"$firesteel_text"; then
    echo "firesteel: $FIRESTEEL_SPARK_ENV has that syntax error" >&2
    exit 2
fi

export SPARK_ENV_LOADED=1
set -a
# A clean file is sourced by its name, which it may use to find its neighbours.
# shellcheck disable=SC1090 # it is the user's
if [[ $firesteel_text == "$(<"$FIRESTEEL_SPARK_ENV")" ]]; then
    source "$FIRESTEEL_SPARK_ENV"
else
    source <(printf '%s\n' "$firesteel_text")
fi
set +a
unset FIRESTEEL_SPARK_ENV firesteel_text
