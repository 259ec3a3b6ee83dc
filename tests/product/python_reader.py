"""The Python module's reader, against the commands: python_reader.py BUILD_FOLDER."""

import dataclasses
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import typing
import unittest
import warnings
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv[1]).resolve()
PROGRAM = BUILD / "schedwhy"
FIXTURES = ROOT / "tests/fixtures"
REDIS = FIXTURES / "casebook/redis-keys-bpf.schedwhy"
NO_WAKEUPS = FIXTURES / "at-once/perf-task-switches.data.zst"
TRACES = [REDIS, NO_WAKEUPS, FIXTURES / "version-3-marks.schedwhy", FIXTURES / "at-once/trace.txt.zst",
          FIXTURES / "casebook/gzip-pipeline.schedwhy"]

sys.dont_write_bytecode = True
sys.path.insert(0, str(ROOT / "python"))
import schedwhy  # noqa: E402

TABLES = {"findings": schedwhy.Finding, "threads": schedwhy.Thread, "waits": schedwhy.Wait,
          "jobs": schedwhy.Job, "flows": schedwhy.Flow}


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def answer(*words):
    return json.loads(output(PROGRAM, *words, "--format", "json"))


def read(path, **filters):
    return schedwhy.open(path, program=PROGRAM, **filters)


def names_of(row):
    return [field.name for field in dataclasses.fields(row)]


def has_type(value, annotation):
    if typing.get_origin(annotation) is typing.Union:
        return any(has_type(value, one) for one in typing.get_args(annotation))
    return type(value) is (typing.get_origin(annotation) or annotation)


class Reader(unittest.TestCase):
    def setUp(self):
        os.chdir(self.enterContext(tempfile.TemporaryDirectory()))
        self.addCleanup(os.chdir, ROOT)

    def test_the_fields_are_the_columns_of_the_command(self):
        schema = " ".join(output(PROGRAM, "sql", "--schema").split())
        for table, row in TABLES.items():
            columns = re.search(rf"TABLE {table} \((.*?)\);", schema)[1].split(", ")
            self.assertEqual(names_of(row), [column.split()[0] for column in columns])
        self.assertEqual(names_of(schedwhy.Info), list(answer("sql", REDIS, "SELECT 1")["trace"]))

    def test_every_value_has_the_type_of_its_field(self):
        rows = []
        for path in TRACES:
            with warnings.catch_warnings(action="ignore"):
                trace = read(path, all=path == REDIS)
            rows += [trace.info, *(row for table in TABLES for row in getattr(trace, table))]
        self.assertEqual({type(row) for row in rows}, {schedwhy.Info, *TABLES.values()})
        wrong = {(type(row).__name__, field.name, type(getattr(row, field.name)))
                 for row in rows for field in dataclasses.fields(row)
                 if not has_type(getattr(row, field.name), field.type)}
        self.assertEqual(wrong, set())

    def test_the_answers_and_the_filters_are_those_of_summary(self):
        for filters, options in (({}, ""), ({"all": True, "cpu": [1]}, "--all --cpu 1"),
                                 ({"thread": ["bio*", 131]}, "--thread bio* --thread 131"),
                                 ({"pid": 131, "start": 0.5, "end": "2s"}, "--pid 131 --from 500ms --to 2"),
                                 ({"cgroup": "/"}, "--cgroup /")):
            trace, summary = read(REDIS, **filters), answer("summary", REDIS, *options.split())
            self.assertEqual([one.text for one in trace.findings],
                             [one["text"] for one in summary["findings"]])
            self.assertEqual({one.id: one.queued_ns for one in trace.threads},
                             {one["id"]: one["queued_ns"] for one in summary["threads"]})
            self.assertEqual(trace.json("summary"), summary)

    def test_what_the_source_cannot_see_is_none(self):
        self.assertEqual({one.blocked_ns for one in read(NO_WAKEUPS).threads}, {None})
        output(PROGRAM, "record", "-q", "--source", "proc", "--", "sleep", "0.05")
        self.assertRaisesRegex(schedwhy.Error, "sees no waits", lambda: read("trace.schedwhy").waits)

    def test_a_flaw_of_the_trace_is_a_warning(self):
        whole = REDIS.read_bytes()
        Path("cut").write_bytes(whole[:len(whole) * 3 // 4])
        with self.assertWarnsRegex(schedwhy.TraceWarning, "cut short"):
            self.assertFalse(read("cut").info.complete)

    def test_any_path_stays_a_path(self):
        for name in ("-", "--help", "-a b\n$(x)", b"\xff"):
            shutil.copy(REDIS, os.fsdecode(name))
            self.assertEqual(read(name).info.host, "amd64")

    def test_errors_name_their_cause(self):
        Path("notes").write_text("no trace\n")
        for attempt, message in ((lambda: read("missing"), "^Cannot open .*missing: No such file"),
                                 (lambda: read("notes"), "is not a schedwhy trace"),
                                 (lambda: read(REDIS, thread="--all"), "No thread .* --thread --all"),
                                 (lambda: read(REDIS, pid=[]), "pid is empty"),
                                 (lambda: read(REDIS).sql("SELECT nothing FROM jobs"), "nothing"),
                                 (lambda: schedwhy.open(REDIS, program="./none"), "not found in ./none"),
                                 (lambda: schedwhy.open(REDIS, program="true"), "did not answer")):
            self.assertRaisesRegex(schedwhy.Error, message, attempt)

    def test_the_tables_never_come_from_two_recordings(self):
        trace = read(shutil.copy(REDIS, "trace"))
        shutil.copy(FIXTURES / "version-3.schedwhy", "trace")
        self.assertRaisesRegex(schedwhy.Error, "has changed", lambda: trace.threads)

    def test_the_markers_do_not_load_the_reader(self):
        script = "import sys; from schedwhy import *; frame(); print(open.__module__, *sys.modules)"
        loaded = output(sys.executable, "-BSc", script, env={"PYTHONPATH": str(ROOT / "python")}).split()
        self.assertIn(loaded[0], ("io", "_io"))
        self.assertFalse({"schedwhy._reader", "schedwhy._rows", "json", "subprocess"} & set(loaded))

    def test_it_finds_the_program_that_came_with_it(self):
        output("cmake", "--install", BUILD / "python", "--prefix", "installed")
        shutil.copytree(ROOT / "python", "checkout/python")
        shutil.copytree(ROOT / "python/schedwhy", "package/usr/lib/python3/dist-packages/schedwhy")
        script = f"import schedwhy; print(schedwhy.open({str(REDIS)!r}).findings[0].kind)"
        for place in ("installed/bin", "checkout/build/release", "package/usr/bin"):
            module = next(Path(Path(place).parts[0]).rglob("_reader.py"))
            environment = {"PYTHONPATH": str(module.parents[1]), "PATH": "/nowhere"}
            failed = subprocess.run([sys.executable, "-Bc", script], env=environment, stderr=subprocess.PIPE)
            self.assertIn(b"needs the program schedwhy", failed.stderr)
            Path(place).mkdir(parents=True)
            Path(place, "schedwhy").symlink_to(PROGRAM)
            self.assertEqual(output(sys.executable, "-Bc", script, env=environment), "freeze\n")


unittest.main(argv=sys.argv[:1])
