"""Every format, cut or with bytes flipped, ends soon with status 0 or 1 in 4 GB: damage.py BUILD_FOLDER."""

import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
SCHEDWHY = Path(sys.argv[1]).resolve() / "schedwhy"
ROUNDS = int(os.environ.get("SCHEDWHY_ROUNDS", "22"))
COMMANDS = ["summary", "explain", "jobs", "timeline --states", "events", "cores", "map", "report --stdio",
            "waits", "flows", "watch --queued", "export --to-format perfetto -o -",
            "export --to-format html -o -", "sched timehist -SwMV", "sched latency", "sched map", "script"]


def output(*command):
    return subprocess.run(command, check=True, capture_output=True).stdout


def traces():
    for path in [*sorted(FIXTURES.glob("*.schedwhy")), *sorted(FIXTURES.glob("at-once/*"))]:
        yield path.name, "input", output("zstd", "-dcf", path)
    yield "zstd", "input", (FIXTURES / "at-once/trace.txt.zst").read_bytes()
    yield "gzip", "input", output("gzip", "-nc", FIXTURES / "version-1.schedwhy")
    yield "perfetto", "input", output(SCHEDWHY, "export", FIXTURES / "at-once/trace.dat",
                                      "--to-format", "perfetto", "-o", "-")
    if shutil.which("perf"):
        Path("perf.data").write_bytes(output("zstd", "-dc", FIXTURES / "at-once/perf-sched.data.zst"))
        output("perf", "data", "convert", "-f", "--to-ctf", "ctf")
        for name in ("ctf/metadata", "ctf/perf_stream_0"):
            yield name, name, Path(name).read_bytes()


def damaged(whole, chance):
    if chance.random() < 0.3:
        return whole[:chance.randrange(len(whole))]
    data = bytearray(whole)
    reach = chance.choice([min(300, len(data)), min(4000, len(data)), len(data)])
    for _ in range(chance.choice([1, 4, 30])):
        data[chance.randrange(reach)] ^= chance.choice([1, 0x40, 0x80, 0xff])
    return data


def main():
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    failures = []
    for name, place, whole in traces():
        for seed in range(ROUNDS):
            Path(place).write_bytes(damaged(whole, random.Random(f"{name} {seed}")))
            command = COMMANDS[seed % len(COMMANDS)]
            words = ["timeout", "-s", "KILL", "10", SCHEDWHY, *command.split(), Path(place).parts[0]]
            done = subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            if done.returncode not in (0, 1) or (done.returncode == 1 and not done.stderr):
                failures.append(f"{name}, seed {seed}, {command}: {done.returncode} {done.stderr[-300:]}")
        Path(place).write_bytes(whole)
    if not failures and not shutil.which("perf"):
        print("Skipped: CTF was not tried, because it takes perf to write one. The other formats passed.")
        return 77
    return "\n".join(failures) or 0


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    sys.exit(main())
