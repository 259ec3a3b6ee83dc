# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this
# The start of a script of checks, which is run as: SCRIPT CHECK BUILD_FOLDER
set -euo pipefail
root=$(readlink -f "$(dirname "$0")/../..")
build=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "$*" >&2
  exit 1
}

skip() {
  echo "Skipped: $*" >&2
  exit 77
}

expect() {
  grep -qE -- "$1" out || fail "expected /$1/ in: $(cat out)"
}
