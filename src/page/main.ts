import { App } from "./app";
import { NoAnswer, Server, askStatus, messageOf } from "./backend";
import { button, fill, make } from "./dom";
import { type Data, Embedded } from "./embedded";
import { openFirstFinding } from "./findings";
import { buildPage, makeBrand } from "./layout";
import { pollServer } from "./live";
import { QUESTIONS } from "./questions";
import { pause } from "./requests";
import { Trace } from "./scene";
import { heldIn } from "./state";
import { LANE_QUESTIONS } from "./timeline/contents";
import type { Status } from "./types";

const progress = make("progress", { max: "1", value: "0" });
const words = make("p", { role: "status" });

async function awaitFirstTrace(): Promise<Status> {
  for (;;) {
    const status = await askStatus();
    if (status.generation > 0) return status;
    if (status.ended) throw new NoAnswer(status.error ?? "The capture ended before it held anything.");
    fill(words, status.error ?? "Waiting for the first events…");
    await pause(150);
  }
}

async function loadTrace(generation: number, isLive: boolean): Promise<Trace> {
  const backend = new Server(generation);
  const showProgress = (): void =>
    void askStatus(generation, true).then(
      (status) => (progress.value = status.progress),
      () => undefined,
    );
  const timer = setInterval(showProgress, 200);
  return new Trace(backend, await backend.ask("outline", {}).finally(() => clearInterval(timer)), isLive);
}

// Returns the trace, and the address that fits it.
async function openServed(): Promise<[Trace, string]> {
  const { generation, live } = await awaitFirstTrace();
  const held = live ? heldIn(location.hash) : null;
  try {
    return [await loadTrace(held ?? generation, live), location.hash];
  } catch (error) {
    // The generation in the address is no longer kept.
    if (!(error instanceof NoAnswer) || held === null) throw error;
    return [await loadTrace(generation, live), ""];
  }
}

async function start(): Promise<void> {
  const inside = document.getElementById("data")?.textContent;
  const data = inside ? (JSON.parse(inside) as Data) : null;
  fill(words, "Reading the trace…");
  fill(document.body, make("div", { class: "loading" }, makeBrand(), words, progress));
  const [trace, address] = data
    ? [new Trace(new Embedded(data), data.outline, false), location.hash]
    : await openServed();
  const app = new App(trace, [...QUESTIONS, ...LANE_QUESTIONS], address);
  buildPage(app, data?.notice ?? "", data ? make("span") : pollServer(app));
  openFirstFinding(app);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    followSystemTheme();
    app.set({});
  });
}

function startOrComplain(): void {
  start().catch((error: unknown) => {
    const retry = !(error instanceof NoAnswer) && button({}, startOrComplain, "Try again");
    fill(
      document.body,
      make("div", { class: "loading" }, makeBrand(), make("p", { role: "alert" }, messageOf(error)), retry),
    );
  });
}

function followSystemTheme(): void {
  document.documentElement.dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches
    ? "dark"
    : "light";
}

followSystemTheme();
startOrComplain();
