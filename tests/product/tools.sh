#!/bin/bash
# Checks of the scripts in tools/, each on a tiny project of its own. Usage: tools.sh CHECK BUILD_FOLDER
# shellcheck source=tests/support/checks.sh
. "$(dirname "$0")/../support/checks.sh"

# Usage: put FILE LINE...
put() {
  mkdir -p "$(dirname "$1")"
  printf '%s\n' "${@:2}" >"$1"
}

# Usage: program FILE LINE...
program() {
  put "$1" '#!/bin/sh' "${@:2}"
  chmod +x "$1"
}

cp -r "$root/tools" .
program tools/install-packages
program tools/install-page-tools

lint_follows_indirect_includes() {
  for linter in clang-format-19 shellcheck flake8 mypy prettier eslint tsc; do program node_modules/.bin/$linter; done
  program tools/tidy 'echo "$@" >tidied'
  mkdir packaging python .ci
  put .clang-tidy
  put include/schedwhy/api.h
  put examples/demo.cpp '#include <schedwhy/api.h>'
  put src/base/low.hpp '#include "state/middle.hpp"'
  put src/state/middle.hpp '#include "base/low.hpp"' '#include <schedwhy/api.h>'
  put src/cli/top.cpp '#include "state/middle.hpp"'
  put src/cli/other.cpp '#include <vector>'
  put tests/library/support.hpp '#include "state/middle.hpp"'
  put tests/library/a_test.cpp '#include "support.hpp"'
  git init -q && git add . && git -c user.name=test -c user.email=test commit -qm all
  git rev-parse HEAD >.ci/tidied

  # Usage: after COMMAND EXPECTED_SOURCES
  after() {
    : >tidied
    sh -c "$1"
    tools/lint >out 2>&1 || fail "$(cat out)"
    [ "$(xargs -n1 <tidied | sort | xargs)" = "$2" ] || fail "after '$1' clang-tidy got: $(cat tidied)"
    git checkout -q . && git clean -qf src
  }
  after true ''
  after 'echo >>src/base/low.hpp' 'src/cli/top.cpp tests/library/a_test.cpp'
  after 'echo >>tests/library/support.hpp' 'tests/library/a_test.cpp'
  after 'echo >>include/schedwhy/api.h' 'examples/demo.cpp src/cli/top.cpp tests/library/a_test.cpp'
  after 'echo >>src/cli/other.cpp; echo >src/cli/new.cpp; rm src/cli/top.cpp' 'src/cli/new.cpp src/cli/other.cpp'
  after 'echo >>.clang-tidy' 'examples/demo.cpp src/cli/other.cpp src/cli/top.cpp tests/library/a_test.cpp'
}

# shellcheck disable=SC2016 # the variable is ninja's
the_build_shows_progress_and_errors() {
  put build/release/CMakeCache.txt SCHEDWHY_TESTS:BOOL=ON
  put build/release/build.ninja 'rule make' '  command = ./compile $out' "build all: phony $(seq -s ' ' 40)" \
    "$(seq -f 'build %g: make' 40)"
  program build/release/compile 'touch "$1"'
  in_log() { tools/build --tests >stdout 2>out; }
  on_terminal() { TERM=xterm script -qec 'tools/build --tests' /dev/null </dev/null >out; }
  start_again() { rm -f build/release/[0-9]*; }

  in_log
  expect '^Building schedwhy: 40 of 40 steps'
  [ "$(wc -l <out)" = 5 ] || fail "not five lines: $(cat out)"
  diff /dev/null stdout

  start_again
  on_terminal
  expect '17 of 40 steps.*40 of 40 steps'
  [ "$(wc -l <out)" = 1 ] || fail "not one line: $(cat out)"

  for way in in_log on_terminal; do
    $way
    [ ! -s out ] || fail "$way, it is not silent with nothing to do: $(cat out)"
  done

  program build/release/compile '[ "$1" = 20 ] || exec touch "$1"' 'printf "a.cpp:1: error: 5%%\n   \\\\here\n"; exit 1'
  for way in in_log on_terminal; do
    start_again
    if $way; then fail "$way, a failed build has status 0"; fi
    expect $'(^|\e\\[K)FAILED: 20'
    expect '^a.cpp:1: error: 5%'
    expect '^   \\here'
  done
}

# shellcheck disable=SC2016 # the variables are those of the programs that it writes
only_failed_tests_get_one_retry() {
  command -v node >/dev/null || skip "needs node"
  # A test that notes each of its runs. "flaky" fails the first time, and "broken" always.
  program try 'echo "$1" >>"$(dirname "$0")/tries"' \
    'case $1 in *broken*) exit 1 ;; *skipped*) exit 77 ;; *flaky*) [ "$(grep -cxF "$1" "$(dirname "$0")/tries")" -gt 1 ] ;; esac'
  cp "$root/CMakePresets.json" .
  program tools/vm-test 'case $4 in *\**) names=$(cat guest-tests) ;; *) names=$(echo "$4" | tr : " ") ;; esac' \
    'for name in $names; do echo "[ RUN      ] $name"' \
    '  case $name in *panic*) exit 1 ;; esac' \
    '  if ./try "$name"; then echo "[       OK ] $name"; else echo "[  FAILED  ] $name"; status=1; fi' \
    'done' 'echo "[==========] 2 tests from 1 test suite ran."' 'exit ${status-0}'
  # Usage: with_tests SUITE KIND...
  with_tests() {
    local kind tests=()
    for kind in "${@:2}"; do
      case $1 in
        guest) tests+=("Guest.$kind/0") ;;
        browser) tests+=("test('browser $kind (#1)', { skip: $([ "$kind" = skipped ] && echo true || echo false) },"
          "  (t) => void require('child_process').execFileSync('./try', [t.name]));") ;;
        *) tests+=("add_test([[$1 $kind (#1)]] $scratch/try [[$1 $kind]])"
          "set_tests_properties([[$1 $kind (#1)]] PROPERTIES LABELS $1 SKIP_RETURN_CODE 77)") ;;
      esac
    done
    case $1 in
      guest) put guest-tests "${tests[@]}" ;;
      browser) put tests/browser/a.test.mjs 'import { test } from "node:test";' \
        'import { createRequire } from "node:module";' 'const require = createRequire(import.meta.url);' "${tests[@]}" ;;
      *) put build/release/CTestTestfile.cmake "${tests[@]}" ;;
    esac
    : >tries
    status=0
    tools/run-tests "$1" >out 2>&1 || status=$?
    tries=$(grep -oE 'steady|flaky|broken' tries | sort | xargs)
    sed -n '/^Skipped: [0-9]/,$p' out | tr '\n' '|' >closing
  }
  # Usage: outcome STATUS TRIES CLOSING_LINES
  outcome() {
    { [ "$status $tries" = "$1 $2" ] && grep -qE "$3" closing; } || fail "status $status, tries '$tries': $(cat out)"
  }

  for suite in guest live browser; do
    with_tests $suite steady flaky
    outcome 0 'flaky flaky steady' "retry: 1\|  $suite: [^|]*flaky[^|]*\|Failed: 0"
    with_tests $suite steady flaky broken
    outcome 1 'broken broken flaky flaky steady' "retry: 1\|[^|]*\|Failed: 1\|  $suite: [^|]*broken"
  done
  for suite in live browser; do
    with_tests $suite steady skipped
    outcome 0 steady "^Skipped: 1\|  $suite: $suite skipped \(#1\)\|Passed only on the retry: 0"
  done
  with_tests unit steady flaky
  outcome 1 'flaky steady' 'Failed: 1\|  unit: unit flaky'
  # The tests after a panic have not run, so a retry of the failed ones must not make the suite pass.
  with_tests guest flaky panic steady
  outcome 1 flaky 'retry: 0\|Failed: 1'
}

"$1"
