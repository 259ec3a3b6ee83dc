// The traces of the browser tests. Those that are not fixtures are made when a test first needs them.
import { writeFileSync } from "node:fs";
import { generate, inBuild, inProject, makeScratch, schedwhy } from "./support.mjs";

export const scratch = makeScratch();
export const AS_ROOT = { skip: process.getuid() !== 0 && "needs root" };

const fixture = (name) => inProject(`tests/fixtures/${name}.schedwhy`);
export const HOGS = fixture("version-1");
export const MARKS = fixture("version-1-marks");
export const STACKS = fixture("version-1-stacks");
export const PIPELINE = fixture("casebook/gzip-pipeline");
export const FREEZE = fixture("casebook/redis-debug-sleep-bpf");
export const HEALTHY = fixture("casebook/redis-healthy-bpf");

function made(name, make) {
  let isMade = false;
  return () => {
    if (!isMade) make(scratch(name));
    isMade = true;
    return scratch(name);
  };
}

export const hour = made("hour", (file) => generate(file, 90000, 8, 2, 3600));
// Two clerks wait 250 ms for a lock that "updater" holds.
export const shop = made("shop", (file) => schedwhy("record", "-o", file, "--", inBuild("shop_demo")));

// Lines of ftrace's text. A thread is its name and tid, and times are milliseconds.
const IDLE = ["swapper", 0];
const line = (time, cpu, [name, tid], event, flags = "d...") =>
  `${name}-${tid} [00${cpu}] ${flags} ${(1 + time / 1000).toFixed(6)}: ${event}\n`;
const swap = (time, cpu, prev, state, next) =>
  line(
    time,
    cpu,
    prev,
    `sched_switch: prev_comm=${prev[0]} prev_pid=${prev[1]} prev_prio=120 prev_state=${state} ==> next_comm=${next[0]} next_pid=${next[1]} next_prio=120`,
  );
const wake = (time, cpu, by, [name, tid], flags) =>
  line(time, cpu, by, `sched_waking: comm=${name} pid=${tid} prio=120 target_cpu=00${cpu}`, flags);
const run = (from, to, cpu, thread) =>
  wake(from - 0.01, cpu, IDLE, thread, "d.h.") +
  swap(from, cpu, IDLE, "R", thread) +
  swap(to, cpu, thread, "S", IDLE);

export const HOSTILE_NAME = "</script><b>x";
export const hostile = made("<i>.txt", (file) => {
  const [first, other] = [
    [HOSTILE_NAME, 10],
    ["<!--", 20],
  ];
  const marker = line(60, 0, first, 'tracing_mark_write: C|10|<img src=x onerror="alert(1)">|1');
  writeFileSync(
    file,
    swap(0, 0, first, "R", other) + swap(50, 0, other, "S", first) + marker + swap(70, 0, first, "S", other),
  );
});

export const LONG_NAME = "a-pool-of-threads-whose-name-is-as-long-as-it-is-";
// A softirq wakes "moved" at 10 ms. It waits for core 0 until 40 ms, and is then moved to core 1. Forty threads
// follow, the first two with one name and the next two with long ones.
export const crowd = made("crowd.txt", (file) => {
  const [hog, moved] = [
    ["hog", 10],
    ["moved", 11],
  ];
  const names = ["twin", "twin", `${LONG_NAME}1`, `${LONG_NAME}2`];
  const lines = [
    swap(0, 0, moved, "S", hog),
    line(9.99, 0, hog, "softirq_entry: vec=3 [action=NET_RX]", "..s."),
    wake(10, 0, hog, moved, "d.s."),
    line(10.01, 0, hog, "softirq_exit: vec=3 [action=NET_RX]", "..s."),
    line(40, 1, IDLE, "sched_migrate_task: comm=moved pid=11 prio=120 orig_cpu=0 dest_cpu=1"),
    swap(40.1, 1, IDLE, "R", moved),
    swap(45, 1, moved, "S", IDLE),
    swap(46, 0, hog, "S", IDLE),
    ...Array.from({ length: 40 }, (_, place) =>
      run(50 + place, 50.9 + place * 0.99, 0, [names[place] ?? `extra-${place}`, 100 + place]),
    ),
  ];
  writeFileSync(file, lines.join(""));
});

// A loop of 1,500 frames at 100 Hz. The two slow ones are neighbours but for one.
export const SLOW_FRAMES = { 700: 9, 702: 6 };
export const frames = made("frames.txt", (file) => {
  const frame = (_, place) =>
    run(10 * place + 1, 10 * place + 1 + (SLOW_FRAMES[place] ?? 1), 0, ["render", 10]);
  writeFileSync(file, Array.from({ length: 1500 }, frame).join(""));
});
