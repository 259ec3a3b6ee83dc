"""Holds `sched`, `script` and `record -e` to perf: perf_sched.py TEST_CLASS BUILD_FOLDER.

Each place where a test lets us differ from perf is a difference that docs/perf-sched.md lists.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv[2]).resolve()
SCHEDWHY, WORKLOAD = str(BUILD / "schedwhy"), str(BUILD / "tests/workload")
AT_ONCE = ROOT / "tests/fixtures/at-once"
SAMPLES = ROOT.parent / "shared/samples/perf-data"
SCHED, WAKEUPS = "perf-sched.data", str(AT_ONCE / "perf-compressed.data")
RUN = re.compile(r" *(?P<time>[\d.]+) \[(?P<cpu>\d+)\]  (?P<task>.*?) +(?P<wait>[-\d.]+) +(?P<delay>[-\d.]+)"
                 r" +(?P<run>[-\d.]+) $")
TASK = re.compile(r" *(?P<task>.*\]) +(?P<parent>-?\d+) +(?P<runs>\d+) +(?P<figures>[-\d. ]+)$")
LATENCY = re.compile(r"  (?P<task>.*?) +\| *(?P<run>[\d.]+) ms \| *(?P<count>\d+) \| avg: *(?P<avg>\S+) ms "
                     r"\| max: *(?P<max>\S+) ms \| max start: *(?P<start>\S+) s \| max end: *(?P<end>\S+) s$")
# A trace keeps fewer states than the kernel has. W and x are the letters of libtraceevent's plugin.
KEPT_STATES = str.maketrans("IWZPx", "SSXTT")


def attempt(*command):
    return subprocess.run(command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)


def lines_of(*command):
    outcome = attempt(*command)
    assert outcome.returncode == 0, (command, outcome.stderr)
    return outcome.stdout.splitlines()


def ours(words, file=SCHED):
    return lines_of(SCHEDWHY, *words.split(), "-i", file)


def perfs(words, file=SCHED):
    """perf has a worker's name from /proc, with its last job. Ours is the tracepoints'. The columns stay."""
    lines = lines_of("perf", *words.split(), "-f", "-i", file)
    worker = r"(kworker/u?\d+:\d+H?)([-+]\w*)"
    if words.startswith("script") or "-s" in words.split() and "timehist" in words:
        return [re.sub(r"(?<![=\w])" + worker, lambda name: " " * len(name[2]) + name[1], x) for x in lines]
    return [re.sub(worker + r"(\S*)( (?!cpu))?", lambda x: x[1] + x[3] + (x[4] or "") * (1 + len(x[2])), line)
            for line in lines]


def perf_version():
    return tuple(int(part) for part in re.findall(r"\d+", lines_of("perf", "--version")[0])[:2])


def rows(pattern, lines):
    return [found.groupdict() for line in lines if (found := pattern.match(line))]


def by_task(pattern, lines):
    return {row["task"]: row for row in rows(pattern, lines)}


def lost_by_perf(task):
    """perf forgets a thread when it begins to exit, although it may run several times more."""
    return task.startswith(":")


def as_plugin_prints(line):
    """Where libtraceevent's plugin is installed, perf prints the fields of some events without their keys."""
    if "sched_waking" in line:
        return line
    line = re.sub(r"\w*comm=(.*?) \w*pid=(\S+) \w*prio=(\S+)", r"\1:\2 [\3]", line)
    return line.replace("prev_state=", "").replace("target_cpu=", "CPU:")


class Test(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)
        self.unpack(SCHED)

    def unpack(self, name):
        lines_of("zstd", "-dq", str(AT_ONCE / f"{name}.zst"), "-o", name)
        return name

    def refused(self, words, status, text):
        outcome = attempt(SCHEDWHY, *words.split())
        self.assertEqual((outcome.returncode, outcome.stdout), (status, ""), words)
        self.assertIn(text, outcome.stderr)

    def compare_timehist(self, file, flags=""):
        """Returns how many of the figures were equal."""
        outcome = attempt(SCHEDWHY, "sched", "timehist", "-i", file, *flags.split())
        mine, theirs = outcome.stdout.splitlines(), perfs("sched timehist " + flags, file)
        has_gaps = "is missing" in outcome.stderr
        self.assertEqual(mine[:3], theirs[:3])
        self.assertEqual(len(rows(RUN, mine)), len(rows(RUN, theirs)))
        equal = 0
        for row, other in zip(rows(RUN, mine), rows(RUN, theirs)):
            self.assertEqual((row["time"], row["cpu"]), (other["time"], other["cpu"]))
            keys = ["run"]
            # In a pid namespace, perf takes the threads outside it for one.
            if not lost_by_perf(other["task"]) and "pid namespace" not in outcome.stderr:
                self.assertEqual(re.findall(r"\[\d+", row["task"]), re.findall(r"\[\d+", other["task"]))
                keys += ["wait", "delay"] if row["wait"] != "-" or not has_gaps else []
            for key in keys:
                unseen = row[key] == "-" and (other[key] == "0.000" or has_gaps)
                runnable_throughout = key == "delay" and row["delay"] == row["wait"]
                if (key, row["task"]) == ("delay", "<idle>"):  # perf 6.12 takes the idle task for preempted.
                    self.assertEqual(row[key], "-" if row["run"] == "-" else "0.000")
                    continue
                self.assertTrue(row[key] == other[key] or unseen or runnable_throughout, (row, other))
                equal += row[key] == other[key]
        return equal

    def compare_map(self, file, flags=""):
        def switches(lines):
            # perf pads to the cores of the machine that it runs on, and explains a symbol at other renames.
            return [re.sub(r" +(\S+ secs).*", r" \1", line) for line in lines if " secs " in line]

        mine = switches(ours("sched map " + flags, file))
        self.assertEqual(mine, switches(perfs("sched map " + flags, file)))
        return len(mine)

    def compare_script(self, file, flags=""):
        """Returns how many of the lines were equal."""
        mine, theirs = ([line for line in lines if re.search(" sched:sched_(switch|wak)", line)]
                        for lines in (ours("script " + flags, file), perfs("script " + flags, file)))
        if perf_version() > (6, 1):  # Its columns for ids are wider.
            mine, theirs = ([re.sub(" +", " ", line) for line in lines] for lines in (mine, theirs))
        if "prev_comm=" not in "".join(theirs):
            mine = [as_plugin_prints(line) for line in mine]
        self.assertEqual(len(mine), len(theirs))
        equal = 0
        for line, other in zip(mine, theirs):
            other = re.sub(r"(\w)\+? ==>", lambda state: state[1].translate(KEPT_STATES) + " ==>", other)
            line, other = (re.sub(" +sched:", " sched:", text) for text in (line, other))
            if "sched_wak" in line:  # Its priority is that of the thread's last switch.
                line, other = (re.sub(r"prio=\S+|\[[-\d]+\] CPU", "", text) for text in (line, other))
            self.assertEqual(*(re.search(r"\d+\.\d+: sched:.*", text)[0] for text in (line, other)))
            equal += line == other
        return equal


class BesidePerf(Test):
    """The same files are read by perf and by us."""

    def test_timehist_has_perfs_rows(self):
        self.assertGreater(self.compare_timehist(SCHED), 2500)
        self.assertGreater(self.compare_timehist(WAKEUPS), 1900)
        self.assertGreater(self.compare_timehist(SCHED, "-C 1"), 900)
        self.assertGreater(self.compare_timehist(SCHED, "-t 15,17"), 900)

    def test_timehist_has_perfs_lines_with_every_column(self):
        def plain(lines):
            # The figures are compared above, and perf 6.1 has wrong letters for most states.
            figures = re.compile(r"( +(-|\d+\.\d{3})){3} ( {5}[A-Z] )?")
            lines = [figures.sub(lambda found: "#" * len(found[0]), line) for line in lines]
            # From 9.56 s on threads exit, and perf loses their names.
            return lines[:3] + [line for line in lines[3:] if float(line.split()[0]) < 9.56]

        for flags in ("-wMVn --state", "-w", "-M -t 15"):
            mine, theirs = plain(ours("sched timehist " + flags)), plain(perfs("sched timehist " + flags))
            # The first move of a new thread is part of its birth.
            births = re.findall(r"child_pid=(\d+)", "\n".join(ours("script")))
            for tid in births:
                first = next((line for line in theirs if f"[{tid}]" in line), "")
                if f"[{tid}]" in first.partition("migrated")[2]:
                    theirs.remove(first)
            self.assertGreater(len(mine), 200)
            self.assertEqual(mine, theirs)

    def test_summaries_have_perfs_figures(self):
        for flags in ("-s -M", "-s --state"):
            mine, theirs = ours("sched timehist " + flags), perfs("sched timehist " + flags)
            self.assertEqual(mine[:5], theirs[:5])
            tasks, others = by_task(TASK, mine), by_task(TASK, theirs)
            for task in ("rcu_preempt[15]", "ksoftirqd/0[14]", "cat[125]", "kworker/1:2[53]"):
                self.assertEqual(tasks[task], others[task] | {"parent": "-1"})
            if "--state" in flags:
                # This thread was preempted once, which perf 6.1 takes for a sleep.
                figures = tasks["khugepaged[36]"]["figures"].split()
                self.assertEqual(figures, ["1.105", "0.000", "1.763", "0.197", "3.750"])
                if perf_version() >= (6, 12):
                    self.assertEqual(figures, others["khugepaged[36]"]["figures"].split())
            for start in ("    CPU", "    Total sched"):
                self.assertEqual(*([line for line in x if line.startswith(start)] for x in (mine, theirs)))

    def test_summary_of_ended_threads(self):
        if perf_version() != (6, 1):
            self.skipTest("later versions of perf drop the threads that have ended")
        mine, theirs = ours("sched timehist -s"), perfs("sched timehist -s")
        self.assertEqual(mine[-3:], theirs[-3:])
        for task in ("sh[145]", "workload[148]", "schedwhy[142]"):
            line, other = (next(x for x in lines if task in x) for lines in (mine, theirs))
            self.assertEqual(line[:-5], other[:-5])  # perf counts migrations only with -M
            self.assertGreater(mine.index(line), mine.index("Terminated tasks:"))
        # perf gives the last runs of all exiting threads to one task with the id -1.
        tasks, others = by_task(TASK, mine), by_task(TASK, theirs)
        self.assertEqual((tasks["ping[150/148]"]["runs"], others["ping[150/148]"]["runs"]), ("46", "44"))

    def test_latency_has_perfs_table(self):
        def frame(lines):
            return [re.sub(r"[\d.]", " ", line.replace(" Count  ", "Switches")) for line in lines
                    if not LATENCY.match(line)]

        for file in (SCHED, WAKEUPS):
            mine, theirs = ours("sched latency -p", file), perfs("sched latency -p", file)
            self.assertEqual(frame(mine), frame(theirs))
            self.assertEqual(*({len(x) for x in lines if LATENCY.match(x)} for lines in (mine, theirs)))
            tasks, others = by_task(LATENCY, mine), by_task(LATENCY, theirs)
            self.assertLessEqual(others.keys(), tasks.keys())
            equal = [task for task in others if tasks[task] | {"run": ""} == others[task] | {"run": ""}]
            if file == WAKEUPS:
                # The file lacks sched_wakeup_new, so perf takes a new thread's first delay for 0. And
                # perf 6.1 misses the waits after a preemption. These threads have neither.
                self.assertLessEqual({"rcu_preempt:15", "migration/0:16", "cat:125"}, set(equal))
            elif perf_version() >= (6, 12):
                # The recorder was running as the file began, and is at both of its gaps.
                self.assertEqual(others.keys() - equal, {"perf:139"})
                self.assertEqual(tasks["perf:139"]["max"], others["perf:139"]["max"])
            else:
                # perf 6.1 ignores sched_waking, the only wake-up that its own recording has.
                self.assertEqual((tasks["rcu_preempt:15"]["count"], others["rcu_preempt:15"]["count"]),
                                 ("296", "1"))
        total, other = (float(run("sched latency")[-3].split()[2]) for run in (ours, perfs))
        self.assertAlmostEqual(total, other, delta=other / 100)

    def test_map_has_perfs_lines(self):
        self.assertEqual(ours("sched map --compact"), perfs("sched map --compact"))
        self.assertEqual(self.compare_map(SCHED), 1064)
        self.assertGreater(self.compare_map(WAKEUPS), 800)

    def test_script_has_perfs_lines(self):
        self.assertGreater(self.compare_script(SCHED), 1500)
        self.assertGreater(self.compare_script(WAKEUPS, "--ns"), 1300)
        self.assertGreater(self.compare_script(SCHED, "-C 1 --time 8,9 -F +pid"), 50)
        self.assertGreater(self.compare_script(SCHED, "--tid 15"), 290)
        self.assertGreater(self.compare_script(SCHED, "-c cat,swapper"), 400)

    def test_public_files(self):
        if not SAMPLES.exists():
            self.skipTest("the public samples are not here")
        file = str(SAMPLES / "quipper-armv7-3.8.data")
        mine, theirs = (run("script -G -F tid,cpu,time,period,event", file) for run in (ours, perfs))
        self.assertGreater(len(mine), 500)
        self.assertEqual(*(sorted(line.split() for line in lines) for lines in (mine, theirs)))
        file = str(SAMPLES / "mstracepoints-x86_64-6.3-sched-file.data")
        if perf_version() >= (6, 12):  # 6.1 refuses the file
            self.assertGreater(self.compare_timehist(file), 100)


def switch(time, cpu, prev, state, to):
    return (f"{prev[0]}-{prev[1]} [{cpu:03}] d..2. {time:.6f}: sched_switch: prev_comm={prev[0]} "
            f"prev_pid={prev[1]} prev_prio=120 prev_state={state} ==> next_comm={to[0]} next_pid={to[1]} "
            "next_prio=120\n")


def waking(time, cpu, by, task):
    return (f"{by[0]}-{by[1]} [{cpu:03}] d..2. {time:.6f}: sched_waking: comm={task[0]} pid={task[1]} "
            f"prio=120 target_cpu={cpu:03}\n")


class Alone(Test):
    """These need no perf."""

    IDLE, APP, HOG = ("<idle>", 0), ("app", 10), ("hog", 20)

    def tell(self, *lines):
        Path("story").write_text("# tracer: nop\n" + "".join(lines))
        return "story"

    def usual_story(self, app=APP):
        idle, hog = self.IDLE, self.HOG
        return self.tell(switch(1.000, 0, idle, "R", app), switch(1.001, 1, idle, "R", ("spin", 30)),
                         switch(1.010, 0, app, "D", hog), waking(1.030, 0, hog, app),
                         switch(1.035, 0, hog, "R+", app), switch(1.036, 0, app, "S", hog),
                         switch(1.040, 0, hog, "S", idle), switch(1.100, 1, ("spin", 30), "S", idle))

    def figures(self, flags, file):
        return [(row["task"].partition("[")[0], row["wait"], row["delay"], row["run"])
                for row in rows(RUN, ours("sched timehist " + flags, file))]

    def test_an_unseen_figure_is_a_dash_and_a_preemption_is_a_delay(self):
        self.assertEqual(self.figures("-C 0", self.usual_story()), [
            ("<idle>", "-", "-", "-"), ("app", "-", "-", "10.000"), ("hog", "-", "-", "25.000"),
            ("app", "25.000", "5.000", "1.000"), ("hog", "1.000", "1.000", "4.000")])
        tasks = by_task(TASK, ours("sched timehist -s --state", "story"))
        self.assertEqual(tasks["app[10/-1]"]["figures"].split(), "11.000 0.000 25.000 0.000 5.000".split())
        self.assertEqual(tasks["hog[20/-1]"]["figures"].split(), "29.000 0.000 0.000 1.000 1.000".split())
        self.assertEqual(by_task(LATENCY, ours("sched lat", "story"))["spin:30"]["max"], "-")

    def test_a_window_cuts_runs_and_not_the_waits_before_them(self):
        self.assertEqual(self.figures("--time 1.0355,1.038", self.usual_story()), [
            ("app", "25.000", "5.000", "0.500"), ("hog", "1.000", "1.000", "2.000"),
            ("spin", "-", "-", "2.500")])
        self.assertEqual(len(ours("script --time 1.035,1.036", "story")), 2)
        self.assertEqual(len(ours("sched map --time 1.035,", "story")), 4)

    def test_idle_time_counts_to_the_last_switch_and_a_busy_core_has_none(self):
        lines = ours("sched timehist -s", self.usual_story())
        self.assertIn("    CPU  0 idle for     60.000  msec  ( 60.00%)", lines)
        self.assertIn("    CPU  1 idle for      0.000  msec  (  0.00%)", lines)

    def test_no_figure_spans_a_gap_or_a_loss(self):
        idle, app, hog = self.IDLE, self.APP, self.HOG
        start = switch(1.0, 0, idle, "R", app), switch(1.1, 0, app, "R", hog)
        end = switch(1.3, 0, app, "R", hog), switch(1.4, 0, hog, "S", app)
        self.assertEqual(self.figures("", self.tell(*start, *end))[2:],
                         [("app", "-", "-", "-"), ("hog", "-", "-", "100.000")])
        self.assertIn("where an event is missing", attempt(SCHEDWHY, "sched", "lat", "story").stderr)
        self.tell(*start, "CPU:0 [LOST 7 EVENTS]\n", switch(1.3, 0, hog, "S", app),
                  switch(1.4, 0, app, "S", idle))
        self.assertEqual(self.figures("", "story")[2:],
                         [("hog", "-", "-", "-"), ("app", "-", "-", "100.000")])
        self.assertRegex("\n".join(ours("sched timehist", "story")), "lost 7 events on cpu 0")

    def test_a_file_without_wakeups_has_no_delays(self):
        for name in ("perf-core-switches.data", "perf-task-switches.data"):
            tasks = rows(LATENCY, ours("sched latency", self.unpack(name)))
            self.assertEqual({(row["avg"], row["max"], row["start"]) for row in tasks}, {("-", "-", "-")})
            tasks = rows(TASK, ours("sched timehist -s", name))
            self.assertEqual({row["figures"].split()[-1] for row in tasks}, {"-"})
        self.assertIn("    CPU  0 idle for          -  msec  (     -%)", ours("sched timehist -s", name))

    def test_latency_has_the_figures_of_perf_6_12(self):
        self.assertIn("  hog-a:152             |     38.168 ms |       10 | avg:   5.794 ms | "
                      "max:  11.883 ms | max start:     9.838700 s | max end:     9.850583 s",
                      ours("sched latency"))
        # The run after this wait is in a gap.
        self.assertEqual(by_task(LATENCY, ours("sched latency -p"))["perf:139"]["max"], "0.385")
        self.assertIn("perf:(5)", by_task(LATENCY, ours("sched latency")))
        for key, column in (("max", "max"), ("runtime", "run"), ("switch", "count"), ("avg,max", "avg")):
            figures = [float(row[column]) for row in rows(LATENCY, ours("sched latency -s " + key))]
            self.assertEqual(figures, sorted(figures, reverse=True))
        counts = [int(ours("sched latency " + flags)[-3].split("|")[2]) for flags in ("-C 0", "-C 1", "")]
        self.assertEqual((counts[0] + counts[1], min(counts) > 0), (counts[2], True))

    def test_every_kind_of_file_agrees_with_the_summary(self):
        for name in ("perf-sched.data.zst", "trace.schedwhy", "trace.dat", "trace.txt.zst"):
            file = str(AT_ONCE / name)
            threads = json.loads("".join(lines_of(SCHEDWHY, "summary", "--all", "--format", "json", file)))
            hog = next(thread for thread in threads["threads"] if thread["name"] == "hog-a")
            row = by_task(LATENCY, ours("sched latency", file))[f"hog-a:{hog['tid']}"]
            self.assertEqual(row["run"], f"{hog['running_ns'] / 1e6:.3f}")
            self.assertAlmostEqual(float(row["avg"]) * int(row["count"]), hog["queued_ns"] / 1e6, delta=0.01)
            switches = sum("sched_switch" in line for line in ours("sched script", file))
            self.assertEqual(len(ours("sched map", file)), switches)
            self.assertEqual(len(ours("sched timehist", file)), switches + 3)

    def test_samples_come_with_their_stacks(self):
        file = str(AT_ONCE.parent / "version-3-stacks.schedwhy")
        text = "\n".join(ours("script", file))
        self.assertRegex(text, r"(?m)^\S.* \d+\.\d{6}: +\d+ [-\w]+: \n(\t +[0-9a-f]+ .+ \(.+\)\n)+\n")
        self.assertNotIn("\t", "".join(ours("script -G", file)))

    def test_names_stay_text(self):
        self.usual_story(("a\x07\x08{}%s", 10))
        for command in ("sched latency", "sched timehist -Swn", "sched map", "script"):
            text = "\n".join(ours(command, "story"))
            self.assertIn("a\\x07\\x08{}%s", text)
            self.assertNotIn("\x08", text)

    def test_a_symbol_that_is_used_again_is_explained_again(self):
        tasks = [(f"t{tid}", tid) for tid in (*range(100, 362), 101)]
        self.tell(*(switch(1 + i / 1000, 0, tasks[i], "R", tasks[i + 1]) for i in range(len(tasks) - 1)))
        self.assertEqual([line.split()[-1] for line in ours("sched map", "story") if "*A0" in line],
                         ["t101:101", "t361:361", "t101:101"])

    def test_the_default_file_is_ours_and_then_perfs(self):
        self.refused("sched latency", 1, "neither trace.schedwhy nor perf.data")
        shutil.copy(SCHED, "perf.data")
        table = ours("sched latency")
        for words in ("sched latency", "sched lat", f"sched -f -i {SCHED} lat", f"sched --input={SCHED} lat"):
            self.assertEqual(lines_of(SCHEDWHY, *words.split()), table)
        shutil.copy(AT_ONCE / "trace.schedwhy", ".")
        os.utime("trace.schedwhy", (0, 0))
        outcome = attempt(SCHEDWHY, "sched", "latency")
        self.assertEqual(outcome.stdout.splitlines(), ours("sched latency", "trace.schedwhy"))
        self.assertIn("perf.data is newer", outcome.stderr)

    def test_mistakes_get_clear_errors(self):
        for words, text in {
            "sched": "Choose from record, latency", "sched replay": "lacks perf's 'sched replay'",
            "sched latnecy": "Did you mean 'latency'", "sched lat -s worst": "The keys are avg, max",
            "sched timehist -wI": "lacks perf's option -I", "sched timehist --symfs=x": "option --symfs",
            "sched map --color-pids 1": "option --color-pids", "sched timehist -s -w": "Use -S for both",
            "script -s a.py": "perf's option -s", "script -F brstack": "no field 'brstack'",
            "script -F comm,+pid": "before every field", "script --time 10%/1": "Give one START,STOP",
            "script --time 9,8": "before the start", "sched rec -m 64 true": "--buffer-size",
            "record -e sched:sched_stat_runtime true": "It records sched:sched_switch, sched:sched_waking",
            "record -e sched,cycles true": "does not record 'cycles'", "record -e block:* true": "'block:*'",
        }.items():
            self.refused(words, 2, text)
        self.refused(f"script -i {SCHED} --time 20,30", 1, "lasts from 7.0")
        self.assertIn("--sort", "".join(lines_of(SCHEDWHY, "help", "sched", "latency")))


class Live(Test):
    def test_both_tools_record_the_same_run(self):
        # perf would leave tracefs mounted.
        script = ("mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing; "
                  "perf sched record -q -o live.data --no-buildid -- $0 sched record -- $1 ping-pong 200")
        lines_of("unshare", "-m", "sh", "-c", script, SCHEDWHY, WORKLOAD)
        self.assertGreater(self.compare_timehist("live.data"), 300)
        self.assertGreater(self.compare_map("live.data", "--compact"), 300)
        own, read = ({task.partition(":")[0]: row for task, row in by_task(LATENCY, lines).items()}
                     for lines in (lines_of(SCHEDWHY, "sched", "latency"), ours("sched lat", "live.data")))
        self.assertIn("schedwhy", own)  # It is the whole system, and not only the command.
        self.assertAlmostEqual(int(own["ping"]["count"]), int(read["ping"]["count"]), delta=20)
        self.assertGreater(float(own["ping"]["max"]), 0)

    def test_events_are_named_as_in_perf_and_trace_cmd(self):
        lines_of(SCHEDWHY, "record", "-e", "sched", "-e", "sched:*", "-e", "sched_waking,sched:sched_wakeup",
                 "-e", "irq:softirq_entry", "-e", "sched:sched_switch", "-a", "-g", "sleep", "0.05")
        text = "\n".join(lines_of(SCHEDWHY, "script"))
        for event in ("sched:sched_switch", "sched:sched_waking", "sched:sched_process_exit", "off-cpu"):
            self.assertIn(f" {event}: ", text)
        self.assertGreater(len(lines_of(SCHEDWHY, "events", "--kind", "interrupt_begin")), 1)

    def test_a_source_that_cannot_see_an_event_is_refused(self):
        self.refused("record --source perf -e sched:sched_waking touch ran", 1, "perf source cannot see")
        self.refused("sched record --source proc touch ran", 1, "proc source cannot see")
        self.assertFalse(Path("ran").exists())


if sys.argv[1] != "Alone" and not shutil.which("perf") or sys.argv[1] == "Live" and os.geteuid() != 0:
    sys.exit(77)
unittest.main(argv=sys.argv[:2])
