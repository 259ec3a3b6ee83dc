import { App, Trace } from "./app";
import { type Backend, Server, askNews } from "./backend";
import { fill, make } from "./dom";
import { type Data, Embedded } from "./embedded";
import { buildPage, makeBrand } from "./layout";
import { keepInTouch, pause, showNewest } from "./live";
import type { News, Outline } from "./types";

const progress = make("progress", { max: "1", value: "0" });
const words = make("p", { role: "status" }, "Reading the trace…");

async function awaitFirstTrace(): Promise<News> {
  for (;;) {
    const news = await askNews();
    if (news.generation > 0) return news;
    if (news.ended) throw new Error(news.error ?? "The capture ended before it held anything.");
    fill(words, news.error ?? "Waiting for the first events…");
    await pause(150);
  }
}

async function outlineWithProgress(backend: Backend): Promise<Outline> {
  const timer = setInterval(
    () =>
      void askNews().then(
        (news) => (progress.value = news.progress),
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
  const news = data ? null : await awaitFirstTrace();
  const backend = data ? new Embedded(data) : new Server(news?.generation ?? 1);
  const trace = new Trace(backend, await (data ? backend.outline() : outlineWithProgress(backend)));
  const app = new App(trace, news?.live ?? false);
  if (app.isLive) showNewest(app);
  buildPage(app, data?.notice ?? "", news ? keepInTouch(app, news.generation) : make("span"));

  const dark = matchMedia("(prefers-color-scheme: dark)");
  dark.addEventListener("change", () => {
    followSystemTheme();
    app.set({});
  });
  try {
    trace.findings = await backend.findings();
    app.tell();
    trace.details = await backend.details();
  } catch (error) {
    app.problem = app.fail(error);
  }
  app.tell();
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
