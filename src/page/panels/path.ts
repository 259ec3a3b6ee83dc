// A command's critical path: which program it led through at each time, beside the sums of its steps.
import type { App } from "../app";
import { type Leg, firstFrom, unpackLegs } from "../cells";
import { type Child, amount, button, dim, fill, make, shares, showTip } from "../dom";
import { duration, label, roundStep, seconds } from "../format";
import { path } from "../questions";
import { Surface } from "../surface";
import { LanePainter, Scale } from "../timeline/lanes";
import type { Path } from "../types";
import { makeBar, notesOf, scrolling, showAnswer } from "./panel";

const [ROW, AXIS, GUTTER] = [22, 20, 130];
const MOST_PROGRAMS = 12;
const MOST_STEPS = 12;
const STEP_INKS: Record<string, string> = { io: "blocked", timer: "waiting" };

// The legs by the names of their threads, in the order in which the path comes to them.
function programsOf(app: App, legs: Leg[]): [name: string, legs: Leg[]][] {
  const nameOf = (leg: Leg): string => app.trace.threads.get(leg.thread)?.name ?? "?";
  const times = new Map<string, number>();
  for (const leg of legs) times.set(nameOf(leg), (times.get(nameOf(leg)) ?? 0) + leg.to - leg.from);
  const chief = new Set(
    [...times]
      .sort((one, other) => other[1] - one[1])
      .slice(0, MOST_PROGRAMS)
      .map(([name]) => name),
  );
  const programs = new Map<string, Leg[]>();
  for (const leg of legs) {
    const name = chief.has(nameOf(leg)) ? nameOf(leg) : "other programs";
    programs
      .set(name, programs.get(name) ?? [])
      .get(name)
      ?.push(leg);
  }
  return [...programs];
}

class PathChart {
  readonly surface = new Surface(
    "The critical path by program. The list beside it has the same as text.",
    () => this.paint(),
  );
  private programs: [name: string, legs: Leg[]][] = [];

  constructor(private readonly app: App) {
    const { canvas } = this.surface;
    canvas.addEventListener("pointermove", (event) => {
      const leg = this.legAt(event);
      showTip(
        event,
        leg
          ? [
              make("strong", {}, label(app.trace.threads.get(leg.thread))),
              `on the path for ${duration(leg.to - leg.from)}`,
            ]
          : [],
      );
      canvas.style.cursor = leg ? "pointer" : "";
    });
    canvas.addEventListener("click", (event) => {
      const leg = this.legAt(event);
      if (leg) app.openStall({ thread: leg.thread, start: leg.from, end: leg.to });
    });
    app.watch(
      () => [app.state],
      () => canvas.isConnected && this.surface.redraw(),
    );
  }

  show(legs: Leg[]): void {
    this.programs = programsOf(this.app, legs);
    this.surface.canvas.style.height = `${AXIS + ROW * this.programs.length}px`;
    this.surface.redraw();
  }

  private get scale(): Scale {
    return new Scale(this.app.trace.outline, GUTTER, Math.max(this.surface.width - GUTTER - 8, 1));
  }

  private legAt({ offsetX, offsetY }: MouseEvent): Leg | undefined {
    const legs = this.programs[Math.floor((offsetY - AXIS) / ROW)]?.[1] ?? [];
    const leg = legs[firstFrom(legs, this.scale.time(offsetX - 2))];
    return leg && leg.from <= this.scale.time(offsetX + 2) ? leg : undefined;
  }

  private paint(): void {
    const { surface, scale, app } = this;
    const painter = new LanePainter(surface, scale, app.trace);
    const step = roundStep(((scale.view.to - scale.view.from) * 90) / scale.width);
    for (let time = Math.ceil(scale.view.from / step) * step; time < scale.view.to; time += step) {
      surface.box("line", scale.x(time), 4, 1, surface.height);
      if (scale.x(time) < surface.width - 50)
        surface.text(
          "dim",
          seconds(time, step),
          scale.x(time) + 4,
          AXIS / 2,
          surface.width - scale.x(time) - 4,
        );
    }
    this.programs.forEach(([name, legs], place) => {
      const top = AXIS + place * ROW;
      surface.text("text", surface.squeezed(name, GUTTER - 18), 12, top + ROW / 2);
      painter.legs("accent", legs, top + 3, ROW - 6, ({ from, to }) => duration(to - from));
    });
  }
}

export function makePath(app: App): HTMLElement[] {
  const chart = new PathChart(app);
  const [picture, list] = [scrolling("path", chart.surface.canvas), scrolling("beside")];
  const render = ({ legs, steps, notes }: Path): Child[] => {
    const wall = steps.reduce((sum, step) => sum + step.duration_ns, 0);
    const item = ({ text, kind, duration_ns }: Path["steps"][number]): HTMLElement =>
      make(
        "li",
        {},
        make(
          "div",
          {},
          amount(duration(duration_ns)),
          shares(wall, [[STEP_INKS[kind] ?? kind, duration_ns]]),
        ),
        make("div", {}, text),
      );
    const rest = steps.slice(MOST_STEPS).reduce((sum, step) => sum + step.duration_ns, 0);
    const smaller =
      rest > 0 &&
      item({ text: `${steps.length - MOST_STEPS} smaller steps`, kind: "stopped", duration_ns: rest });
    chart.show(unpackLegs(legs));
    fill(
      list,
      make("ul", { class: "causes" }, ...steps.slice(0, MOST_STEPS).map(item), smaller),
      ...notesOf(notes),
    );
    return legs.length > 0 ? [picture, list] : [list];
  };
  const show = button(
    {},
    () => app.open({ kind: "path" }, app.fit(app.trace.outline)),
    "Show it in the lanes",
  );
  const bar = makeBar(dim("The chain of runs and waits that led to the command's exit."), show);
  return [bar, showAnswer(app, make("div", { class: "split" }), { tab: "path", question: path, render })];
}
