import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { SCHEDWHY, generate, inProject, makeScratch, schedwhy, serve } from "./support.mjs";

const HOGS = inProject("tests/fixtures/version-1.schedwhy");
const scratch = makeScratch();

async function start(t, ...words) {
  const server = await serve(...words);
  t.after(server.stop);
  const { port, search, origin } = new URL(server.address);
  const send = async (request) => {
    const socket = connect(port, "127.0.0.1");
    let answer = "";
    socket.on("data", (bytes) => (answer += bytes));
    socket.write(request);
    await once(socket, "end");
    socket.destroy();
    return answer;
  };
  const status = async (target, headers = `Host: 127.0.0.1:${port}`, method = "GET") =>
    Number(
      (await send(`${method} ${target} HTTP/1.1\r\n${headers}\r\nConnection: close\r\n\r\n`)).slice(9, 12),
    );
  const ask = async (route, values = {}) =>
    (
      await fetch(`${origin}/api/${route}${search}&${decodeURIComponent(new URLSearchParams(values))}`)
    ).json();
  return { port, token: search, send, status, ask };
}

test("a request needs the token, our host and our origin", async (t) => {
  const { port, token, status } = await start(t, HOGS);
  for (const path of ["/", "/api/news", "/api/outline"]) {
    assert.equal(await status(path + token), 200);
    assert.equal(await status(path + token, "Host: localhost:9999"), 200, "through a tunnel");
    for (const wrong of ["", "?token=", token.slice(0, -1), `${token}0`, "?ticket="])
      assert.equal(await status(path + wrong), 403);
    for (const host of [
      "example.org",
      `localhost.example.org:${port}`,
      "127.0.0.1.example.org",
      "192.0.2.1",
      "[::1]example.org",
      "",
    ])
      assert.equal(await status(path + token, `Host: ${host}`), 403, host);
    for (const origin of ["http://example.org", "null", "http://localhost:1"])
      assert.equal(await status(path + token, `Host: localhost:${port}\r\nOrigin: ${origin}`), 403, origin);
  }
  const hexPort = Number(port).toString(16).toUpperCase().padStart(4, "0");
  assert.match(readFileSync("/proc/net/tcp", "utf8"), new RegExp(`0100007F:${hexPort} 00000000:0000 0A`));
});

test("routes only read, serve no file, and have limits", async (t) => {
  const { token, status, send } = await start(t, HOGS);
  const silent = send("GET / HTT");
  assert.equal(await status(`/${token}`, undefined, "POST"), 405);
  for (const path of ["/../README.md", "/api/../../README.md", "/trace.schedwhy"])
    assert.equal(await status(path + token), 404);
  assert.equal(await status(`/${token}`, `Host: localhost\r\nPadding: ${"x".repeat(20000)}`), 431);
  assert.equal(await status(`/${token}`, "Host: localhost\r\nContent-Length: 999999999"), 400);
  for (const values of [
    "",
    "from=5&to=5",
    "from=-1&to=9",
    "from=0&to=99999999999999999999",
    "from=0&to=9&columns=0",
    "from=0&to=9&columns=9&lanes=99999",
  ])
    assert.equal(await status(`/api/lanes${token}&${values}`), 400, values);
  assert.equal(await status(`/api/explain${token}&from=0&to=9&thread=99999`), 400);
  assert.equal(await status(`/api/object${token}&site=99999`), 400);
  assert.equal(await status(`/api/waits${token}&from=5`), 400);
  assert.equal(await silent, "", "one that never finishes is dropped");
});

test("a port in use and an empty trace get a clear message", async (t) => {
  const { port } = await start(t, HOGS);
  const said = (...words) => {
    const { status, stderr } = spawnSync(SCHEDWHY, ["view", "--no-browser", ...words], {
      encoding: "utf8",
      timeout: 10000,
    });
    assert.equal(status, 1);
    return stderr;
  };
  assert.match(said(HOGS, "--port", port), /Port \d+ is in use. Name another with --port/);
  writeFileSync(scratch("empty"), "");
  assert.match(said(scratch("empty")), /is empty/);
  writeFileSync(scratch("idle"), "a-0 [000] 1.000000: sched_switch: a:0 [120] R ==> a:0 [120]\n");
  assert.match(said(scratch("idle")), /is empty/);
});

test("the browser that is started gets a ticket that works once", async (t) => {
  writeFileSync(
    scratch("browser"),
    `#!/bin/sh\necho "$1" >${scratch("part")}; mv ${scratch("part")} ${scratch("opened")}\n`,
  );
  chmodSync(scratch("browser"), 0o755);
  const server = spawn(SCHEDWHY, ["view", HOGS, "--port", "0"], {
    env: { BROWSER: scratch("browser") },
    stdio: "ignore",
  });
  t.after(() => server.kill());
  for (let tries = 0; tries < 200 && !existsSync(scratch("opened")); ++tries) await setTimeout(50);
  const address = readFileSync(scratch("opened"), "utf8").trim();
  assert.doesNotMatch(address, /token/);
  assert.equal((await fetch(address)).status, 200);
  assert.equal((await fetch(address)).status, 403);
});

test("lanes add up to the summary at every zoom", async (t) => {
  for (const file of [
    HOGS,
    inProject("tests/fixtures/version-1-marks.schedwhy"),
    generate(scratch("long"), 1500000, 40, 4, 30),
  ]) {
    const { ask } = await start(t, file, "--all");
    // Until the details are there, a large trace has only its sketch, whose shares are rounded.
    await ask("details");
    const { to: end, threads } = await ask("outline");
    for (const [share, place] of [
      [1, 0],
      [0.3, 0.4],
      [0.02, 0.49],
      [0.0001, 0.77],
    ]) {
      const [from, to] = [Math.round(place * end), Math.round((place + share) * end)];
      const { lanes } = await ask("lanes", { from, to, columns: 500, lanes: threads.map(({ id }) => id) });
      const summary = JSON.parse(
        schedwhy("summary", file, "--all", "--from", `${from}ns`, "--to", `${to}ns`, "--format", "json"),
      );
      lanes.forEach((cells, lane) => {
        const times = Array(6).fill(0);
        let [last, blur] = [0, 0];
        for (const [gap, length, state, , , ...mixed] of cells) {
          const start = last + gap;
          last = start + length;
          const inside = Math.min(last, to) - Math.max(start, from);
          assert.ok(gap >= 0 && inside > 0);
          if (state > 0) times[state - 1] += inside;
          else mixed.slice(0, 6).forEach((time, at) => (times[at] += (time * inside) / length));
          if (state === 0) blur += inside < length ? length : 1 + length / 1e5;
        }
        const row = summary.threads.find(({ id }) => id === threads[lane].id);
        ["running", "queued", "sleeping", "blocked", "stopped", "unknown"].forEach((state, at) =>
          assert.ok(
            Math.abs(times[at] - (row?.[`${state}_ns`] ?? 0)) <= blur,
            `${file} ${share} ${threads[lane].name} ${state}: ${times[at]}, ${row?.[`${state}_ns`]}`,
          ),
        );
        assert.ok(cells.length <= 1010 && blur < (to - from) / 5);
      });
    }
  }
});
