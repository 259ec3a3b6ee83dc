"""Runs the commands and queries that the manual shows: docs.py BUILD_FOLDER. Needs root."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv[1]).resolve()
AT_ONCE = ROOT / "tests/fixtures/at-once"
# These go on until Ctrl-C.
ENDLESS = re.compile(r"schedwhy (view|top$|(watch|record) (?!.*(-d |sleep)).*-p )")
# What stands in for the reader's own programs.
PROGRAMS = {
    "game": f"exec {BUILD}/stall_demo",
    "my-program": f"exec {BUILD}/stall_demo",
    "poll-sensor": "mkdir polled 2>/dev/null",
    "bin/sudo": 'exec "$@"',
    "bin/adb": f"zstd -dc {AT_ONCE}/trace.txt.zst",
    "bin/flamegraph.pl": "grep ';'",
}


def blocks(language):
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        yield from re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(pid):
    for line in "".join(blocks("sh")).replace("tools/run ", "schedwhy ").splitlines():
        line = line.partition("  #")[0].strip().replace("[FILE]", "")
        # Others build or install, and a synopsis has placeholders.
        if re.search(r"(^| )schedwhy \w", line) and not re.search(r"NAME|…|/usr/", line):
            yield line.replace("4121", str(pid)).replace("--job 412", "--job 4")
    for query in "".join(blocks("sql")).split(";")[:-1]:
        # That one is for DuckDB, and other_tools.py runs it.
        if "read_csv(" in query:
            continue
        yield f'schedwhy sql --all "{re.sub("--.*", "", query)}"'


def failure_of(line, environment):
    endless = ENDLESS.search(line)
    with subprocess.Popen(["bash", "-o", "pipefail", "-c", line], env=environment, start_new_session=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          text=True) as process:
        try:
            errors = process.communicate(timeout=1.5 if endless else 60)[1]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGINT)
            errors = process.communicate(timeout=30)[1]
            return None if endless else "It did not end."
    # A limit may well be broken: that is an answer, and has no message.
    passed = process.returncode == 0 or (" check " in line and process.returncode == 1 and
                                         not re.search("^schedwhy: (?!warning)", errors, re.M))
    return None if passed else errors


def main():
    for name, script in PROGRAMS.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(f"#!/bin/sh\n{script}\n")
        Path(name).chmod(0o755)
    shutil.copy(AT_ONCE / "perf-compressed.data", "perf.data")
    shutil.copy(AT_ONCE / "trace.dat", "trace.dat")
    environment = {"PATH": f"{Path.cwd()}/bin:{BUILD}:{os.environ['PATH']}"}
    assert failure_of("schedwhy record -g -o first -- ./game", environment) is None
    tickers = [BUILD / "tests/workload", "tickers", "2", "600"]
    with subprocess.Popen(tickers, stdout=subprocess.PIPE) as target:
        try:
            lines = list(commands(target.pid))
            assert len(lines) > 30
            failures = []
            for line in lines:
                for name in ("trace.schedwhy", "trace.schedwhy.old"):
                    shutil.copy("first", name)
                if (failure := failure_of(line, environment)) is not None:
                    failures.append(f"{line}\n{failure}")
        finally:
            target.kill()
    return "\n".join(failures) or 0


if os.geteuid() != 0:
    sys.exit(77)
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    sys.exit(main())
