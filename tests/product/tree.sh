#!/bin/bash
# Checks of what is generated, and of the tree as others use it. Usage: tree.sh CHECK BUILD_FOLDER
# shellcheck source=tests/support/checks.sh
. "$(dirname "$0")/../support/checks.sh"
PATH=$build:$PATH

every_command_has_a_sound_page() {
  for command in $(schedwhy --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\) .*/\1/p'); do
    groff -man -ww -Tascii -P-cbou "$build/manual/man/man1/schedwhy-$command.1" >out 2>warnings
    diff /dev/null warnings
    for option in $(schedwhy "$command" --help | grep -oP '^  (-., )?\K--[a-z-]+'); do expect "$option"; done
  done
  for command in record latency timehist map script; do
    groff -man -ww -Tascii -P-cbou "$build/manual/man/man1/schedwhy-sched-$command.1" >out 2>warnings
    diff /dev/null warnings
    for option in $(schedwhy sched "$command" --help | grep -oP '^  (-., )?\K--[a-z-]+'); do expect "$option"; done
  done
  schedwhy man >out
  expect 'schedwhy\\-record\(1\)'
}

bash_completes() {
  eval "$(schedwhy completions bash)"
  offers() {
    COMP_WORDS=(schedwhy "$@") COMP_CWORD=$#
    set +eu
    _schedwhy
    set -eu
    echo "${COMPREPLY[*]}" >out
  }
  offers re && expect '^record report$'
  offers record --sou && expect '^--source$'
  offers export --to-format p && expect '^perfetto pprof$'
  offers sched l && expect '^latency$'
  offers sched -i file timehist --w && expect '^--with-summary --wakeups$'
  offers sched record --source f && expect '^ftrace$'
  offers record -- ls --sou && expect '^$'
}

fish_completes() {
  schedwhy completions fish >script
  fish --no-config -c 'source script; complete -C "schedwhy re"; complete -C "schedwhy record --source f"' >out
  expect '^report\sWhere the time went'
  expect '^ftrace'
  fish --no-config -c 'source script; complete -C "schedwhy sched lat"; complete -C "schedwhy sched map --c"' >out
  expect '^latency'
  expect '^--compact'
  if grep -q -- --cgroup out; then fail "sched map has the options of map"; fi
}

zsh_completes() {
  # Completion needs a terminal, which zpty gives.
  zsh -f -s "$build/manual/zsh/vendor-completions" >out <<'SCRIPT'
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -u -D; schedwhy() { echo got:\$@ }"
zpty -w shell $'schedwhy reco\t--sou\tft\t'
zpty -w shell $'schedwhy sch\ttim\t--wak\t; exit'
zpty -r shell
SCRIPT
  expect 'got:record --source ftrace'
  expect 'got:sched timehist --wakeups'
}

fetch_content_gives_the_markers_alone() {
  mkdir upstream user
  cp -r "$root"/{CMakeLists.txt,include} upstream
  (cd upstream && git init -qb main && git add . && git -c user.name=test -c user.email=test commit -qm all)
  printf '#include <schedwhy/mark.h>\nint main(void) { SCHEDWHY_FRAME("frame"); return 0; }\n' >user/main.c
  cat >user/CMakeLists.txt <<SCRIPT
cmake_minimum_required(VERSION 3.25)
project(user C)
include(FetchContent)
FetchContent_Declare(schedwhy GIT_REPOSITORY file://$scratch/upstream GIT_TAG main)
FetchContent_MakeAvailable(schedwhy)
add_executable(user main.c)
target_link_libraries(user schedwhy::marks)
SCRIPT
  cmake -S user -B user/build -G Ninja >/dev/null
  cmake --build user/build >out
  expect '^\[2/2\]'
  user/build/user
}

an_include_against_the_layers_is_refused() {
  # Usage: accepted LAYER HEADER
  accepted() {
    rm -rf src
    mkdir -p "src/$1"
    echo "#include $2" >"src/$1/new.cpp"
    cmake -DSOURCES="$scratch/src" -DRULES="$build/src/layers.cmake" -P "$root/cmake/check_layers.cmake" 2>out
  }
  may() { accepted "$1" "$2" || fail "$1 may not include $2: $(cat out)"; }
  never() {
    if accepted "$1" "$2"; then fail "$1 may include $2"; fi
    expect "src/$1/new.cpp"
  }
  may state '"event/event.hpp"'
  for header in '"store/reader.hpp"' '<cli/command.hpp>' '"../cli/command.hpp"'; do never state "$header"; done

  # Facts and answers have no words.
  may query '"analysis/totals/tally.hpp"'
  for above in render table report; do
    never analysis "\"$above/a.hpp\""
    never query "\"$above/a.hpp\""
  done
  never analysis '"query/a.hpp"'

  # A front end gets its answers from query and report, although it is linked with the layers below them.
  for front_end in cli tui web export api; do
    may $front_end '"query/findings.hpp"'
    may $front_end '"report/findings.hpp"'
    never $front_end '"analysis/totals/tally.hpp"'
  done
  for layer in report cli tui web api; do
    never $layer '"replay/a.hpp"'
    never $layer '"state/a.hpp"'
  done
  never cli '"capture/a.hpp"'
  never export '"web/a.hpp"'
}

"$1"
