import type { App } from "../app";
import { within } from "../cells";
import { make } from "../dom";
import { duration, label, roundStep, seconds } from "../format";
import { details } from "../questions";
import { storyOf } from "../story";
import { Surface } from "../surface";
import type { Span } from "../types";
import { contentsOf, lanes } from "./contents";
import { paintLabel } from "./labels";
import { LanePainter, Scale } from "./lanes";
import { Overlays } from "./overlays";
import { type PlacedRow, type Row, heightOf, layoutOf } from "./rows";

export const AXIS_HEIGHT = 24;

// The gutter has room for a tid and the longest name, within these bounds. All are in pixels.
const GUTTER = { least: 210, narrow: 150, mostShare: 0.3, besideName: 80, letter: 6.5 };
const NARROW = 620;

// The lanes. Only the rows on the screen are asked for and drawn.
export class Timeline {
  readonly surface = new Surface(
    "Timeline of cores and threads. The Threads table has the same as text.",
    () => this.paint(),
  );
  readonly element: HTMLElement;
  readonly arrowHint = make("span", { class: "dim" }, "(zoom in)");
  cursor: { row: Row; stop: Span | null } | null = null; // of the keyboard
  private readonly filler = make("div");
  // The browser cuts a position to the rows that have arrived so far. That is no choice of the user's.
  private scrolledTo = 0;

  constructor(private readonly app: App) {
    const description = "Timeline. Up and down pick a lane, and comma and period a wait.";
    this.element = make(
      "div",
      { class: "timeline", tabindex: "0", "aria-label": description },
      this.surface.canvas,
      this.filler,
    );
    this.element.addEventListener("scroll", () => this.noteScroll());
    new ResizeObserver(() => this.resize()).observe(this.element);
    app.watch(
      () => [app.state.scroll, app.viewport, layoutOf(app)],
      () => this.scroll(),
    );
    app.watch(
      () => [app.state, app.viewport, layoutOf(app), contentsOf(app), lanes.answer(app), lanes.failure(app)],
      () => {
        this.element.setAttribute("aria-busy", "true");
        this.surface.redraw();
      },
    );
  }

  get scale(): Scale {
    const { width } = this.app.viewport;
    const wanted = Math.min(
      GUTTER.besideName + GUTTER.letter * layoutOf(this.app).longestLabel,
      GUTTER.mostShare * width,
    );
    const gutter = width < NARROW ? GUTTER.narrow : Math.round(Math.max(wanted, GUTTER.least));
    return new Scale(this.app.state.view, gutter, Math.max(width - gutter, 1));
  }

  // Where the pinned rows begin.
  get floor(): number {
    return this.app.viewport.height - heightOf(layoutOf(this.app).pinned);
  }

  topOf(row: Row): number {
    return (
      row.from + (layoutOf(this.app).pinned.includes(row) ? this.floor : AXIS_HEIGHT - this.element.scrollTop)
    );
  }

  rowAt(y: number): Row | undefined {
    const { rows, pinned } = layoutOf(this.app);
    const from = y >= this.floor ? y - this.floor : y - AXIS_HEIGHT + this.element.scrollTop;
    return y < AXIS_HEIGHT ? undefined : within(y >= this.floor ? pinned : rows, { from, to: from + 0.1 })[0];
  }

  // What a click on the row's name does.
  actOn(row: Row): void {
    if (row.kind === "heading" && row.process !== undefined) this.app.toggle("toggled", row.process);
    if ((row.kind === "thread" || row.kind === "object") && row.thread)
      this.app.toggle("pins", row.thread.id);
  }

  private resize(): void {
    this.app.viewport = { width: this.element.clientWidth, height: this.element.clientHeight };
    this.surface.canvas.style.height = `${this.app.viewport.height}px`;
    this.app.notify();
  }

  private noteScroll(): void {
    if (this.element.scrollTop === this.scrolledTo) return;
    this.scrolledTo = this.element.scrollTop;
    this.app.set({ scroll: this.scrolledTo });
  }

  private scroll(): void {
    const height = heightOf(layoutOf(this.app).rows) + AXIS_HEIGHT + 8;
    this.filler.style.height = `${Math.max(height - this.floor, 0)}px`;
    if (Math.abs(this.element.scrollTop - this.app.state.scroll) >= 1)
      this.element.scrollTop = this.app.state.scroll;
    this.scrolledTo = this.element.scrollTop;
  }

  private paint(): void {
    const { surface, scale, app, floor } = this;
    const { rows, pinned } = layoutOf(app);
    const { scrollTop } = this.element;
    const place = (row: Row): PlacedRow => ({ row, top: this.topOf(row) });
    const shown = within(rows, { from: scrollTop, to: scrollTop + floor }).map(place);
    const overlays = new Overlays(surface, scale, shown);
    this.paintAxis(scale);
    this.paintRows(shown, overlays, AXIS_HEIGHT, floor);
    surface.clipped(scale.left, AXIS_HEIGHT, floor - AXIS_HEIGHT, () => {
      const story = storyOf(app);
      this.arrowHint.hidden = overlays.arrows(contentsOf(app).arrows);
      if (story?.stall) overlays.stall(story.stall);
      if (story) overlays.legs(story.legs);
    });
    this.paintRows(pinned.map(place), overlays, floor, surface.height);
    surface.clipped(scale.left, 0, surface.height, () => this.paintRange(overlays, scale));

    const isDone = lanes.answer(app) !== null || lanes.failure(app) !== null;
    this.element.setAttribute("aria-busy", String(!isDone));
    if (app.trace.hasPicture || !(isDone || lanes.latest(app))) return;
    app.trace.hasPicture = true;
    app.notify();
  }

  private paintRows(rows: PlacedRow[], overlays: Overlays, top: number, bottom: number): void {
    const { surface, scale, app } = this;
    const stall = storyOf(app)?.stall;
    const painter = new LanePainter(surface, scale, app.trace);
    surface.clipped(0, top, bottom - top, () =>
      rows.forEach((row) => paintLabel(surface, app, row, scale.left)),
    );
    surface.clipped(scale.left, top, bottom - top, () => {
      if (stall) overlays.band({ from: stall.start, to: stall.end }, "alarm");
      for (const row of rows) this.paintLane(painter, row);
    });
    const picked = rows.find(({ row }) => row === this.cursor?.row);
    if (!picked) return;
    const stop = this.cursor?.stop;
    const [left, right] = stop
      ? [Math.max(scale.x(stop.from), scale.left) - 2, scale.x(stop.to) + 2]
      : [2, scale.left];
    surface.frame("accent", left, picked.top, right - left, picked.row.to - picked.row.from, 2);
  }

  private paintRange(overlays: Overlays, scale: Scale): void {
    const { surface } = this;
    const { range } = this.app.state;
    if (!range) return;
    overlays.band(range, "accent");
    const x = Math.min(Math.max(scale.x(range.from), scale.left), surface.width - 62);
    surface.box("accent", x, 2, 62, AXIS_HEIGHT - 5);
    surface.text("on-strong", duration(range.to - range.from), x + 6, AXIS_HEIGHT / 2 - 1, 54, 600);
  }

  private paintAxis(scale: Scale): void {
    const { surface } = this;
    const { from, to } = scale.view;
    const step = roundStep(((to - from) * 110) / scale.width);
    for (let time = Math.ceil(from / step) * step; time < to; time += step) {
      surface.box("line", scale.x(time), 6, 1, surface.height, 0.7);
      if (scale.x(time) < surface.width - 60)
        surface.text("dim", seconds(time, step), scale.x(time) + 5, AXIS_HEIGHT / 2);
    }
    surface.text("dim", `${duration(to - from)} shown`, 12, AXIS_HEIGHT / 2, scale.left - 16);
    surface.box("line", 0, AXIS_HEIGHT - 1, surface.width, 1);
    surface.box("line", scale.left - 1, 0, 1, surface.height);
  }

  private paintLane(painter: LanePainter, { row, top }: PlacedRow): void {
    const contents = contentsOf(this.app);
    const height = row.to - row.from;
    if (row.kind === "core") painter.cells(contents.cells.get(row.lane) ?? [], top + 3, height - 6, true);
    if (row.kind === "thread")
      painter.cells(contents.cells.get(row.thread.id) ?? [], top + 3, height - 6, false);
    if (row.kind === "jobs") painter.jobs(contents.jobs.get(row.loop) ?? [], top + 2, height - 4);
    if (row.kind === "object") {
      painter.legs(
        "waiting",
        row.waits,
        top + 3,
        height - 6,
        ({ from, to }) => `waits ${duration(to - from)}`,
      );
      painter.legs("marker", row.holds, top + 3, height - 6, ({ thread, from, to }) =>
        row.thread ? `holds ${duration(to - from)}` : label(this.app.trace.threads.get(thread)),
      );
    }
    if (row.kind !== "markers") return;
    const kind = details.answer(this.app)?.marker_rows[row.place]?.kind;
    const markers = contents.markers.get(row.place) ?? [];
    if (kind === "counter") painter.counter(markers, top + 2, height - 4);
    else painter.markers(markers, kind === "spans", top + 2, height - 4);
  }
}
