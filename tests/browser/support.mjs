// Starts the viewer and Chromium, for the tests, the benchmark and the README's picture.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
// SCHEDWHY_BUILD names another build folder, such as build/dev.
export const inBuild = (path) => inProject(`${process.env.SCHEDWHY_BUILD ?? "build/release"}/${path}`);
export const SCHEDWHY = inBuild("schedwhy");

export const schedwhy = (...words) =>
  execFileSync(SCHEDWHY, words, { encoding: "utf8", stdio: ["ignore", "pipe", "pipe"], maxBuffer: 1 << 28 });

export function makeScratch() {
  const folder = mkdtempSync(join(tmpdir(), "schedwhy-browser-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  return (name) => join(folder, name);
}

export function generate(file, ...sizes) {
  execFileSync(inBuild("tests/generate"), [file, ...sizes.map(String)]);
  return file;
}

export const jsonOf = (...words) => JSON.parse(schedwhy(...words, "--format", "json"));

export const serve = (...words) => serveWith({}, "--no-browser", ...words);

export async function serveWith(environment, ...words) {
  const server = spawn(SCHEDWHY, ["view", "--port", "0", ...words], {
    env: { ...process.env, ...environment },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let said = "";
  server.stderr.on("data", (bytes) => (said += bytes));
  const ended = once(server, "exit");
  const [line] = await Promise.race([
    once(server.stdout, "data"),
    ended.then(() => Promise.reject(new Error(said))),
  ]);
  const stop = () => {
    server.kill("SIGINT");
    return ended;
  };
  return { address: String(line).split("\n")[0], pid: server.pid, stop };
}

export const launch = () =>
  chromium.launch({
    executablePath: "/usr/bin/chromium",
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ],
  });

// Until the page has drawn all that it asked for. It works with Playwright's pages and with Puppeteer's.
export const settled = (page) =>
  page.evaluate(async () => {
    const isDone = () => document.querySelector('body[data-busy="false"] .timeline[aria-busy="false"]');
    const deadline = performance.now() + 120000;
    for (let frames = 0; frames < 2; frames = isDone() ? frames + 1 : 0) {
      if (performance.now() > deadline) throw new Error("The page stays busy.");
      await new Promise(requestAnimationFrame);
    }
  });
