import type { App } from "./app";
import { button, fill, make, note, showTip } from "./dom";
import { count, duration, label, quantity, seconds } from "./format";
import { Surface } from "./surface";
import type { Bar } from "./types";

const MARGIN = 12;

// The histogram of the waits for a core. Choosing a bar lists its longest waits.
export function makeLatency(app: App): HTMLElement {
  let chosen: number | null = null; // the start of a bar
  const bars = (): Bar[] => app.trace.findings?.histogram ?? [];
  const pitch = (): number => Math.min((surface.width - 2 * MARGIN) / bars().length, 80);
  const surface = new Surface("Histogram of the waits for a core. Left and right pick a bar.", () => {
    const floor = surface.height - 22;
    const most = Math.log(Math.max(...bars().map((bar) => bar.count)) + 1);
    const labelEvery = Math.ceil(56 / pitch());
    bars().forEach((bar, place) => {
      const [x, height] = [MARGIN + place * pitch(), (Math.log(bar.count + 1) / most) * (floor - 22)];
      if (bar.count > 0)
        surface.box(
          "queued",
          x,
          floor - height,
          pitch() - 2,
          height,
          chosen === null || chosen === bar.from_ns ? 1 : 0.4,
        );
      if (bar.count > 0 && count(bar.count).length * 7 < pitch())
        surface.text("text", count(bar.count), x + 1, floor - height - 9);
      if (place % labelEvery === 0)
        surface.text("dim", duration(bar.from_ns), x, floor + 12, surface.width - x);
    });
    surface.box("line", MARGIN, floor, surface.width - 2 * MARGIN, 1);
  });
  const top = make("div", { class: "bar" });
  const list = make("div", { class: "scrolls outliers" });

  const render = (): void => {
    const { findings, details, threads } = app.trace;
    const total = bars().reduce((sum, bar) => sum + bar.count, 0);
    const words = !findings
      ? "Adding up…"
      : total === 0
        ? "No thread waited for a core."
        : `${quantity(total, "wait")} for a core in the whole trace: p50 ${duration(findings.p50 ?? 0)}, p99 ${duration(findings.p99 ?? 0)}, worst ${duration(findings.worst)}. Heights are logarithmic.`;
    fill(top, make("span", { class: "dim" }, words));
    const bar = bars().find((one) => one.from_ns === chosen);
    const waits = (details?.outliers ?? []).filter(
      ({ start, end }) => !bar || (end - start >= bar.from_ns && end - start < bar.to_ns),
    );
    fill(
      list,
      total > 0 &&
        make(
          "h3",
          {},
          bar ? `The longest from ${duration(bar.from_ns)} to ${duration(bar.to_ns)}` : "The longest",
        ),
      !details && note("Looking…"),
      ...waits
        .slice(0, 6)
        .map((wait, place) =>
          button(
            { class: "quiet", "data-key": `wait-${place}` },
            () => app.openStall(wait),
            make("span", { class: "amount" }, duration(wait.end - wait.start)),
            make("span", {}, label(threads.get(wait.thread))),
            make("span", { class: "dim" }, seconds(wait.start)),
          ),
        ),
    );
    surface.redraw();
  };

  const choose = (bar: Bar | undefined): void => {
    chosen = bar && bar.from_ns !== chosen ? bar.from_ns : null;
    render();
  };
  const { canvas } = surface;
  const at = (event: MouseEvent): Bar | undefined => bars()[Math.floor((event.offsetX - MARGIN) / pitch())];
  canvas.tabIndex = 0;
  canvas.addEventListener("click", (event) => choose(at(event)));
  canvas.addEventListener("pointermove", (event) => {
    const bar = at(event);
    showTip(
      event,
      bar ? [`${quantity(bar.count, "wait")} from ${duration(bar.from_ns)} to ${duration(bar.to_ns)}`] : [],
    );
    canvas.style.cursor = bar ? "pointer" : "";
  });
  canvas.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
    event.stopPropagation();
    const place = chosen === null ? bars().length : bars().findIndex((bar) => bar.from_ns === chosen);
    choose(bars()[place + (event.key === "ArrowLeft" ? -1 : 1)]);
  });
  app.watch(() => [app.trace.findings, app.trace.details], render);
  app.watch(
    () => [app.state],
    () => surface.redraw(),
  );
  return make(
    "div",
    {},
    top,
    make("div", { class: "latency" }, make("div", { class: "chart" }, canvas), list),
  );
}
