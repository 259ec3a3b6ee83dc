"""All that a release has offered is still there: promises.py BUILD_FOLDER [--record].

--record adds what is new to released.txt, for a release.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
INCLUDE, FIXTURES, RELEASED = HERE.parents[1] / "include", HERE.parent / "fixtures", HERE / "released.txt"
HEADER = INCLUDE / "schedwhy/schedwhy.h"
BUILD = Path(sys.argv[1]).resolve()
PLAIN, MARKS, STACKS = (f"version-1{name}.schedwhy" for name in ("", "-marks", "-stacks"))
QUESTIONS = [
    f"summary {PLAIN}", f"timeline {PLAIN}", f"timeline --states {PLAIN}", f"events {MARKS}",
    f"cores {PLAIN}", f"map {PLAIN}", f"jobs {MARKS}", f"explain {PLAIN}", f"explain {MARKS}",
    f"check --max-queue 1000s {PLAIN}", f"diff {PLAIN} {PLAIN}", f"watch --queued {PLAIN}",
    f"report {STACKS}", "ps -p 1 u --sched", "top -b -n 1 -d 0.1 -p 1",
]


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=FIXTURES).stdout


def library(scratch):
    for line in output("nm", "-D", "--defined-only", BUILD / "libschedwhy.so").splitlines():
        yield "symbol " + line.split()[-1]
    output("gcc", "-fsyntax-only", "-aux-info", scratch / "functions", "-x", "c", HEADER)
    for line in (scratch / "functions").read_text().splitlines():
        if " extern " in line:
            yield "function " + line.partition(" extern ")[2]
    names = sorted(set(re.findall(r"\b(SCHEDWHY_\w+)(?: =|,| \(-|\s*/\*.*\n}|\n})", HEADER.read_text())))
    lines = "".join(f'printf("constant {name} %lld\\n", (long long){name});\n' for name in names)
    (scratch / "main.c").write_text(f'#include <stdio.h>\n#include "{HEADER}"\nint main() {{\n{lines}}}')
    output("gcc", scratch / "main.c", "-o", scratch / "constants")
    yield from output(scratch / "constants").splitlines()


def layouts():
    for bits, target in (("64", "x86_64-linux-gnu"), ("32", "armv7-linux-gnueabihf")):
        dump = output("clang", "-target", target, "-ffreestanding", "-fsyntax-only", "-x", "c", HEADER,
                      "-Xclang", "-fdump-record-layouts-complete")
        for name, fields in re.findall(r"\| struct (schedwhy_\w+)\n(.*?)\[sizeof", dump, re.S):
            for offset, field in re.findall(r"(\d+) \|   (\S.*)", fields):
                yield f"field{bits} {name} {offset} {field}"


def flags():
    script = output(BUILD / "schedwhy", "completions", "bash")
    for command, options in re.findall(r"(\w+)\) options='(.*)'", script):
        yield from (f"flag {command} {option}" for option in options.split())


def paths(value, path):
    yield path
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from paths(inner, f"{path}.{key}")
    for inner in value if isinstance(value, list) else ():
        yield from paths(inner, path)


def keys():
    for question in QUESTIONS:
        text = output(BUILD / "schedwhy", *question.split(), "--format", "json").strip()
        while text:
            document, end = json.JSONDecoder().raw_decode(text)
            text = text[end:].lstrip()
            yield from paths(document, f"key {question.split()[0]} ")
    with tempfile.NamedTemporaryFile("r") as file:
        output(BUILD / "schedwhy", "stat", "-e", "task-clock", "--format", "json", "-o", file.name, "true")
        yield from paths(json.loads(Path(file.name).read_text()), "key stat ")


with tempfile.TemporaryDirectory() as folder:
    offered = {fact.strip() for fact in (*library(Path(folder)), *layouts(), *flags(), *keys())}
released = set(RELEASED.read_text().splitlines())
if "--record" in sys.argv:
    RELEASED.write_text("".join(f"{fact}\n" for fact in sorted(released | offered)))
elif not released or released - offered:
    sys.exit("Released, and now gone or changed:\n" + "\n".join(sorted(released - offered)))
