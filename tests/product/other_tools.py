"""schedwhy with pandas, DuckDB and Prometheus: other_tools.py CHECK BUILD_FOLDER."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv[2]).resolve()
CASEBOOK = ROOT / "tests/fixtures/casebook"
RULES = ROOT / "packaging/schedwhy-alerts.yml"


def skip(reason):
    print("Skipped:", reason, file=sys.stderr)
    sys.exit(77)


def need(program, fetcher):
    if not shutil.which(program):
        skip(f"needs {program}, from tools/{fetcher}")


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)


def pandas_takes_the_rows():
    # Debian's pandas is for Debian's Python.
    python = "/usr/bin/python3"
    if not Path(python).exists() or subprocess.call([python, "-c", "import pandas"]) != 0:
        skip("needs python3-pandas")
    shutil.copy(CASEBOOK / "redis-keys-bpf.schedwhy", "trace.schedwhy")
    # The copy has no program beside it, so it takes the one on PATH.
    shutil.copytree(ROOT / "python/schedwhy", "schedwhy")
    printed = output(python, "-Bc", "".join(blocks("python.md", "python")) + """
import dataclasses
for rows in (trace.findings, trace.threads, trace.waits, trace.jobs, schedwhy.open(all=True).flows):
    table = pandas.DataFrame(rows)
    assert len(table) == len(rows) > 0
    assert list(table.columns) == [field.name for field in dataclasses.fields(rows[0])]
assert pandas.DataFrame(trace.jobs).response_ns.max() == max(job.response_ns for job in trace.jobs)
late = [dataclasses.replace(trace.findings[0], start_ns=start) for start in (2**60 + 1, None)]
exact = pandas.DataFrame(late, dtype=object).start_ns
assert exact[0] == 2**60 + 1 and exact[1] is None
""")
    assert "redis-server (pid 131) froze for 181 ms" in printed, printed


def duckdb_ranks_many_hosts():
    need("duckdb", "fetch-duckdb")
    Path("findings").mkdir()
    hosts = {"cache-1": "redis-healthy-bpf", "007": "redis-keys-bpf", "a,\"b'": "redis-debug-sleep-bpf"}
    for number, (host, trace) in enumerate(hosts.items()):
        output("schedwhy", "export", CASEBOOK / f"{trace}.schedwhy", "--host", host, "--to-format", "csv",
               "--table", "findings", "-o", f"findings/{number}.csv")
    # Without --host, an export has the name under which it was recorded.
    export = ("schedwhy", "export", CASEBOOK / "redis-keys-ftrace.schedwhy", "--to-format", "csv",
              "--table", "findings")
    Path("findings/own.csv").write_text(output(*export))
    Path("findings/0-empty.csv").write_text(output(*export).partition("\n")[0] + "\n")
    hosts["amd64"] = "redis-keys-ftrace"

    expected = []
    for host, trace in hosts.items():
        summary = json.loads(output("schedwhy", "summary", CASEBOOK / f"{trace}.schedwhy", "--format=json"))
        expected += [(one["duration_ns"], host, one["kind"], one["text"])
                     for one in summary["findings"] if one["severity"] == "problem"]
    assert {host for _, host, _, _ in expected} == set(hosts) - {"cache-1"}
    [query] = blocks("many-hosts.md", "sql")
    rows = json.loads(output("duckdb", "-json", "-bail", input=query))
    assert [(row["host"], row["kind"], row["text"]) for row in rows] == \
        [one[1:] for one in sorted(expected, reverse=True)], rows


def the_alert_rules_fire_only_when_they_should():
    need("promtool", "fetch-prometheus")
    subprocess.run(["promtool", "test", "rules", Path(__file__).with_name("alerts.yml")], check=True)


def eventually(what, attempt):
    deadline = time.monotonic() + 40
    while not (result := attempt()):
        assert time.monotonic() < deadline, f"Gave up on {what}."
        time.sleep(0.1)
    return result


@contextlib.contextmanager
def server(program, *options):
    """Yields the address, which is on a port that the kernel chose."""
    log = Path(program + ".log")
    with log.open("w") as file, subprocess.Popen([program, "--web.listen-address=127.0.0.1:0", *options],
                                                 stdout=file, stderr=file) as process:
        try:
            yield eventually(program, lambda: re.search(r'"Listening on" address=(\S+)', log.read_text()))[1]
        except BaseException:
            print(log.read_text(), file=sys.stderr)
            raise
        finally:
            process.kill()


def prometheus_alerts_on_a_real_stall():
    for program in ("prometheus", "prometheus-node-exporter"):
        need(program, "fetch-prometheus")
    if os.geteuid() != 0:
        skip("needs root")
    Path("textfiles").mkdir()
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with contextlib.ExitStack() as servers:
        exporter = servers.enter_context(server(
            "prometheus-node-exporter", "--collector.disable-defaults", "--collector.textfile",
            "--collector.textfile.directory=textfiles"))
        Path("prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": [str(RULES)],
            "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [exporter]}]}]}))
        prometheus = servers.enter_context(server(
            "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"))

        def ask(query):
            address = f"http://{prometheus}/api/v1/query?" + urllib.parse.urlencode({"query": query})
            try:
                with without_proxy.open(address, timeout=10) as reply:
                    return json.load(reply)["data"]["result"]
            except urllib.error.HTTPError as error:
                assert error.code == 503, error  # it is still starting
                return []

        # The watch outlasts the demo, so that its freeze is found by a review on the way.
        with subprocess.Popen(["schedwhy", "watch", "--by", "cgroup", "--every", "1s", "--metrics",
                               "textfiles/schedwhy.prom", "--", "sh", "-c", '"$0" && exec sleep 60',
                               BUILD / "shop_demo"]) as watch:
            try:
                [alert] = eventually("the alert", lambda: ask(
                    'ALERTS{alertname="SchedwhyStall",alertstate="firing",kind="freeze"}'))
                assert watch.poll() is None
            finally:
                watch.terminate()
        assert alert["metric"]["cgroup"].startswith("/"), alert
        assert ask('schedwhy_findings_total{kind="freeze",severity="problem"} >= 1')
        # Two threads wait for most of the 250 ms in which the lock is held.
        assert eventually("the waits", lambda: ask(
            '0.2 < sum(schedwhy_wait_seconds_total{kind=~"mutex|futex",idle="no"}) < 1.5'))
        assert ask("schedwhy_unreviewed_seconds_total == 0") and ask("node_textfile_scrape_error == 0")


os.environ["PATH"] = f"{BUILD}:{os.environ['PATH']}:{ROOT}/build/tools"
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    globals()[sys.argv[1]]()
