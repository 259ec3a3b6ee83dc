#!/bin/bash
# Checks of what is built and installed. Usage: package.sh CHECK BUILD_FOLDER
# shellcheck source=tests/support/checks.sh
. "$(dirname "$0")/../support/checks.sh"

headers_compile_alone() {
  strict=(-Wall -Wextra -pedantic -Werror -fsyntax-only -I"$root/include")
  for compiler in gcc clang; do
    echo '#include <schedwhy/schedwhy.h>' | $compiler -x c -std=c99 "${strict[@]}" -
    for header in schedwhy.h values.hpp; do
      echo "#include <schedwhy/$header>" | $compiler -x c++ -std=c++17 "${strict[@]}" -
    done
    echo '#include <schedwhy/schedwhy.hpp>' |
      $compiler -x c++ -std=c++17 "${strict[@]}" -Wshadow -Wconversion -Wold-style-cast -
    # All together, in the same file.
    (cd "$root/include" && printf '#include <%s>\n' schedwhy/*.h) | $compiler -x c -std=c99 "${strict[@]}" -
  done
}

exports_only_its_interface() {
  grep -oP '^[a-z].*?\b\Kschedwhy_\w+(?=\()' "$root/include/schedwhy/schedwhy.h" | sort >declared
  nm -D --defined-only "$build/libschedwhy.so" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort >exported
  diff declared exported
  readelf -d "$build/libschedwhy.so" >dynamic
  grep -q 'SONAME.*\[libschedwhy.so.1\]' dynamic || fail "the soname has changed"
  allowed='libbpf|libelf|libdw|libzstd|libxxhash|libz|libfmt|libstdc\+\+|libgcc_s|libatomic|libm|libc|ld-[^.]*'
  if grep NEEDED dynamic | grep -vE "\[($allowed)\.so"; then fail "it needs a library that it should not"; fi
  forbidden='_?exit|sigaction|signal|sched_setaffinity|setpriority|printf|puts|perror'
  if nm -D --undefined-only "$build/libschedwhy.so" | grep -E " ($forbidden)@"; then
    fail "it can call what it promises not to"
  fi
}

install_and_move() {
  cmake --install "$build" --prefix first >/dev/null
  mv first moved
  libdir=$(dirname "$(find "$scratch/moved" -name libschedwhy.a)")
}

found_by_cmake() {
  install_and_move
  cp -r "$root/tests/library/outside" project
  cmake -S project -B project/build -G Ninja -DCMAKE_PREFIX_PATH="$scratch/moved" >/dev/null
  cmake --build project/build
  project/build/with_shared
  rm -r moved
  project/build/with_static
}

found_by_pkg_config() {
  install_and_move
  export PKG_CONFIG_PATH=$libdir/pkgconfig
  read -ra flags < <(pkg-config --cflags --libs schedwhy)
  gcc -std=c99 "$root/tests/library/outside/main.c" "${flags[@]}" -o with_shared
  LD_LIBRARY_PATH=$libdir ./with_shared
  read -ra flags < <(pkg-config --static --cflags --libs schedwhy)
  gcc -std=c99 -static "$root/tests/library/outside/main.c" "${flags[@]}" -o with_static
  ./with_static
}

# Runs the rest as nobody where we can, from a copy that nobody can reach.
unprivileged() {
  chmod 755 .
  cp "$build/$1" .
  if [ "$(id -u)" = 0 ]; then
    setpriv --reuid 65534 --regid 65534 --clear-groups "./$1" "${@:2}"
  else
    "./$1" "${@:2}"
  fi
}

frames_allocate_nothing() {
  [ "$(id -u)" = 0 ] || [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] ||
    skip "perf_event_paranoid is above 2"
  "$build/tests/library_cost" brackets >out
  expect '^a frame\s.* ns\s0$'
  expect '^a frame, from totals\s.* ns\s0$'
}

frame_stalls_tells_three_stalls_apart() {
  unprivileged frame_stalls >out
  expect '^frame 10 .*my own work'
  expect '^frame 20 .*I was waiting'
  expect '^frame 30 .*not my fault'
}

frame_stalls_names_the_causes_as_root() {
  [ "$(id -u)" = 0 ] || skip "needs root"
  "$build/frame_stalls" >out
  expect 'It was its own code'
  expect 'It was waiting: .* timer'
  expect 'It was the scheduler'
  expect ' hog '
}

core_usage_measures_a_process() {
  "$build/core_usage" $$ 0.1 >out
  expect "^process $$ .*: load 0.00, migrations 0"
  expect "^  thread $$ "
  unprivileged core_usage 2147483646 1 2>out && fail "it found a process that cannot exist"
  expect 'There is no process'
  unprivileged core_usage 1 2>out && fail "it took too few arguments"
  expect Usage
}

queued_probe_reports_waits() {
  unprivileged queued_probe >out
  expect '^fighter .* queued on core [0-9]+: preempted'
  expect '^fighter .* resumed on core [0-9]+ after [0-9.]+ ms'
}

"$1"
