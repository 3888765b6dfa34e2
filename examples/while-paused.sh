#!/bin/sh
# Runs a command with creates paused, and resumes them however it ends. Pools are still released meanwhile.
#   examples/while-paused.sh gcloud container clusters upgrade my-cluster --master
# POOLWRIGHT is how to run the CLI, if it is not on the PATH.
set -eu
poolwright=${POOLWRIGHT:-poolwright}

# A pause that was there before is somebody else's to lift.
status=$($poolwright status -o json)
case $status in *'"paused": true'*) exec "$@" ;; esac

$poolwright pause
trap '$poolwright resume' EXIT
trap 'exit 130' INT TERM
"$@"
