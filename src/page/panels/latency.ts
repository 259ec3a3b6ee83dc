// The histogram of the waits for a core. Choosing a bar lists its longest waits.
import type { App } from "../app";
import { type Child, amount, button, dim, fill, make, showTip } from "../dom";
import { count, duration, label, listOf, quantity, seconds } from "../format";
import { latency } from "../questions";
import { Surface } from "../surface";
import type { Bar, Latency } from "../types";
import { makeBar, makeScope, scrolling, showAnswer } from "./panel";

const MARGIN = 12;
const MOST_LISTED = 6;

class Histogram {
  readonly surface = new Surface("Histogram of the waits for a core. Left and right pick a bar.", () =>
    this.paint(),
  );
  chosen: number | null = null; // the start of a bar

  constructor(private readonly app: App) {
    const { canvas } = this.surface;
    const at = (event: MouseEvent): Bar | undefined =>
      this.bars[Math.floor((event.offsetX - MARGIN) / this.pitch)];
    canvas.tabIndex = 0;
    canvas.addEventListener("click", (event) => this.choose(at(event)));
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
      event.preventDefault();
      const place =
        this.chosen === null ? this.bars.length : this.bars.findIndex((bar) => bar.from_ns === this.chosen);
      this.choose(this.bars[place + (event.key === "ArrowLeft" ? -1 : 1)]);
    });
    app.watch(
      () => [app.state, latency.latest(app), this.chosen],
      () => canvas.isConnected && this.surface.redraw(),
    );
  }

  private get bars(): Bar[] {
    return latency.latest(this.app)?.answer.histogram ?? [];
  }

  private get pitch(): number {
    return Math.min((this.surface.width - 2 * MARGIN) / this.bars.length, 80);
  }

  private choose(bar: Bar | undefined): void {
    this.chosen = bar && bar.from_ns !== this.chosen ? bar.from_ns : null;
    this.app.notify();
  }

  private paint(): void {
    const { surface, bars, pitch, chosen } = this;
    const floor = surface.height - 22;
    const most = Math.log(Math.max(...bars.map((bar) => bar.count)) + 1);
    const labelEvery = Math.ceil(56 / pitch);
    bars.forEach((bar, place) => {
      const [x, height] = [MARGIN + place * pitch, (Math.log(bar.count + 1) / most) * (floor - 22)];
      if (bar.count > 0)
        surface.box(
          "queued",
          x,
          floor - height,
          pitch - 2,
          height,
          chosen === null || chosen === bar.from_ns ? 1 : 0.4,
        );
      if (bar.count > 0 && count(bar.count).length * 7 < pitch)
        surface.text("text", count(bar.count), x + 1, floor - height - 9);
      if (place % labelEvery === 0)
        surface.text("dim", duration(bar.from_ns), x, floor + 12, surface.width - x);
    });
    surface.box("line", MARGIN, floor, surface.width - 2 * MARGIN, 1);
  }
}

function figuresOf({ histogram, p50, p99, worst, approximate }: Latency): string {
  const total = histogram.reduce((sum, bar) => sum + bar.count, 0);
  if (total === 0) return "No thread waited for a core.";
  const figures = listOf([
    p50 !== null && `p50 ${duration(p50)}`,
    p99 !== null && `p99 ${duration(p99)}`,
    `worst ${duration(worst)}`,
  ]);
  return `${approximate ? "At least " : ""}${quantity(total, "wait")} for a core: ${figures}. Heights are logarithmic.`;
}

function longestOf(app: App, { histogram, outliers }: Latency, chosen: number | null): Child[] {
  const bar = histogram.find((one) => one.from_ns === chosen);
  const waits = outliers.filter(
    ({ start, end }) => !bar || (end - start >= bar.from_ns && end - start < bar.to_ns),
  );
  return [
    make(
      "h3",
      {},
      bar ? `The longest from ${duration(bar.from_ns)} to ${duration(bar.to_ns)}` : "The longest",
    ),
    ...waits
      .slice(0, MOST_LISTED)
      .map((wait, place) =>
        button(
          { class: "quiet entry", "data-key": `wait-${place}` },
          () => app.openStall(wait),
          amount(duration(wait.end - wait.start)),
          make("span", {}, label(app.trace.threads.get(wait.thread))),
          dim(seconds(wait.start)),
        ),
      ),
  ];
}

export function makeLatency(app: App): HTMLElement[] {
  const histogram = new Histogram(app);
  const figures = make("span", { class: "figures" });
  const [chart, list] = [
    make("div", { class: "chart" }, histogram.surface.canvas),
    scrolling("beside outliers"),
  ];
  app.watch(
    () => [latency.latest(app)],
    () => {
      const answer = latency.latest(app)?.answer;
      fill(figures, answer && figuresOf(answer));
    },
  );
  const render = (answer: Latency): Child[] => {
    fill(list, ...longestOf(app, answer, histogram.chosen));
    return answer.worst > 0 ? [chart, list] : [];
  };
  const body = showAnswer(app, make("div", { class: "split" }), {
    tab: "latency",
    question: latency,
    inputs: () => [histogram.chosen],
    render,
  });
  return [makeBar(figures, makeScope(app)), body];
}
