import { App, Trace } from "./app";
import { type Backend, Server, askStatus } from "./backend";
import { fill, make } from "./dom";
import { type Data, Embedded } from "./embedded";
import { explainFirstFinding } from "./findings";
import { buildPage, makeBrand } from "./layout";
import { pollServer, pause, showNewest } from "./live";
import type { Outline, Status } from "./types";

const progress = make("progress", { max: "1", value: "0" });
const words = make("p", { role: "status" }, "Reading the trace…");

async function awaitFirstTrace(): Promise<Status> {
  for (;;) {
    const status = await askStatus();
    if (status.generation > 0) return status;
    if (status.ended) throw new Error(status.error ?? "The capture ended before it held anything.");
    fill(words, status.error ?? "Waiting for the first events…");
    await pause(150);
  }
}

async function outlineWithProgress(backend: Backend): Promise<Outline> {
  const timer = setInterval(
    () =>
      void askStatus().then(
        (status) => (progress.value = status.progress),
        () => undefined,
      ),
    200,
  );
  return backend.outline().finally(() => clearInterval(timer));
}

async function start(): Promise<void> {
  const inside = document.getElementById("data")?.textContent;
  const data = inside ? (JSON.parse(inside) as Data) : null;
  fill(document.body, make("div", { class: "waiting" }, makeBrand(), words, progress));
  const status = data ? null : await awaitFirstTrace();
  const backend = data ? new Embedded(data) : new Server(status?.generation ?? 1);
  const trace = new Trace(backend, await (data ? backend.outline() : outlineWithProgress(backend)));
  const app = new App(trace, status?.live ?? false);
  if (app.isLive) showNewest(app);
  buildPage(app, data?.notice ?? "", status ? pollServer(app, status.generation) : make("span"));

  const dark = matchMedia("(prefers-color-scheme: dark)");
  dark.addEventListener("change", () => {
    followSystemTheme();
    app.set({});
  });
  try {
    trace.findings = await backend.findings();
    app.refreshExplanation();
    explainFirstFinding(app);
    app.notify();
    trace.details = await backend.details();
    app.refreshExplanation();
  } catch (error) {
    app.problem = app.fail(error);
  }
  app.notify();
}

function followSystemTheme(): void {
  document.documentElement.dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches
    ? "dark"
    : "light";
}

followSystemTheme();
start().catch((error: unknown) => {
  progress.remove();
  words.setAttribute("role", "alert");
  fill(words, error instanceof Error ? error.message : String(error));
});
