import type { App } from "./app";
import { within } from "./cells";
import { make } from "./dom";
import { LaneLoader } from "./lane_loader";
import { duration, roundStep, seconds } from "./format";
import { LanePainter, Scale } from "./lanes";
import { Overlays } from "./overlays";
import { type Row, layOut } from "./rows";
import { Surface } from "./surface";

export const AXIS_HEIGHT = 24;

// The lanes. Only the rows on the screen are asked for and drawn.
export class Timeline {
  readonly surface = new Surface(
    "Timeline of cores and threads. The Threads table has the same as text.",
    () => this.paint(),
  );
  readonly loader: LaneLoader;
  readonly element: HTMLElement;
  rows: Row[] = [];
  private readonly filler = make("div");

  constructor(
    private readonly app: App,
    private readonly arrowHint: HTMLElement,
  ) {
    this.loader = new LaneLoader(app, () => this.surface.redraw());
    this.element = make(
      "div",
      { class: "timeline", tabindex: "0", "aria-label": "Timeline" },
      this.surface.canvas,
      this.filler,
    );
    this.element.addEventListener("scroll", () => app.set({ scroll: this.element.scrollTop }));
    new ResizeObserver(() => this.resize()).observe(this.element);
    app.watch(
      () => [
        app.trace,
        app.trace.findings,
        app.trace.details,
        app.explained,
        app.state.pins,
        app.state.toggled,
        app.state.search,
      ],
      () => {
        this.rows = layOut(app);
        this.resize();
      },
    );
    app.watch(
      () => [app.state],
      () => this.scroll(),
    );
  }

  get scale(): Scale {
    const gutter = this.surface.width < 620 ? 116 : 210;
    return new Scale(this.app.state.view, gutter, Math.max(this.surface.width - gutter, 1));
  }

  rowAt(y: number): Row | undefined {
    const from = y - AXIS_HEIGHT + this.element.scrollTop;
    return y < AXIS_HEIGHT ? undefined : within(this.rows, { from, to: from + 0.1 })[0];
  }

  private resize(): void {
    const { clientHeight } = this.element;
    this.surface.canvas.style.height = `${clientHeight}px`;
    this.filler.style.height = `${Math.max((this.rows[this.rows.length - 1]?.to ?? 0) + AXIS_HEIGHT + 8 - clientHeight, 0)}px`;
    this.scroll();
  }

  private scroll(): void {
    if (Math.abs(this.element.scrollTop - this.app.state.scroll) >= 1)
      this.element.scrollTop = this.app.state.scroll;
    this.surface.redraw();
  }

  private ask(scale: Scale): void {
    const { scrollTop } = this.element;
    // The range of rows moves in steps of this many pixels, so that a little scrolling needs no new request.
    const step = 240;
    const from = Math.floor(scrollTop / step - 1) * step;
    const rows = within(this.rows, { from, to: from + this.surface.height + 3 * step });
    const each = (pick: (row: Row) => number | false): number[] => [
      ...new Set(rows.map(pick).filter((id): id is number => id !== false)),
    ];
    this.loader.want({
      ...scale.view,
      columns: Math.min(Math.ceil(scale.width / 2), 4096),
      lanes: each((row) => (row.kind === "core" ? row.lane : row.kind === "thread" && row.thread.id)),
      loops: each((row) => row.kind === "jobs" && row.loop),
      markers: each((row) => row.kind === "markers" && row.place),
    });
  }

  private paint(): void {
    const { surface, scale, loader, app } = this;
    this.ask(scale);
    const { scrollTop } = this.element;
    const offset = AXIS_HEIGHT - scrollTop;
    const rows = within(this.rows, { from: scrollTop, to: scrollTop + surface.height });
    const overlays = new Overlays(surface, scale, rows, offset);
    const { stall, range } = app.state;
    this.paintAxis(scale);
    surface.clipped(0, AXIS_HEIGHT, () =>
      rows.forEach((row) => this.paintLabel(row, offset + row.from, scale.left)),
    );
    surface.clipped(scale.left, AXIS_HEIGHT, () => {
      if (stall) overlays.band({ from: stall.start, to: stall.end }, "alarm");
      const painter = new LanePainter(surface, scale, app.trace);
      if (loader.isOfThisTrace) rows.forEach((row) => this.paintLane(painter, row, offset + row.from));
      this.arrowHint.hidden = !loader.isOfThisTrace || overlays.arrows(loader.isSharp ? loader.arrows : null);
      if (app.explained && !(app.explained instanceof Error) && scrollTop < 30) overlays.stall(app.explained);
    });
    surface.clipped(scale.left, 0, () => {
      if (!range) return;
      overlays.band(range, "accent");
      const x = Math.min(Math.max(scale.x(range.from), scale.left), surface.width - 62);
      surface.box("accent", x, 2, 62, AXIS_HEIGHT - 5);
      surface.text("on-strong", duration(range.to - range.from), x + 6, AXIS_HEIGHT / 2 - 1, 54, 600);
    });
    this.element.setAttribute("aria-busy", String(!loader.isCurrent));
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

  private paintLabel(row: Row, top: number, gutter: number): void {
    const { surface } = this;
    const { details } = this.app.trace;
    const middle = top + (row.to - row.from) / 2;
    if (row.kind === "heading") {
      surface.box("band", 0, top + 2, surface.width, row.to - row.from - 4);
      const x =
        12 + (row.isOpen === undefined ? 0 : 6 + surface.text("dim", row.isOpen ? "▾" : "▸", 12, middle));
      surface.text(
        "dim",
        row.aside,
        x + 8 + surface.text("text", row.title, x, middle, surface.width / 2, 600),
        middle,
      );
    } else if (row.kind === "core") {
      surface.text("text", `core ${row.cpu}`, 12, middle);
    } else if (row.kind === "thread") {
      const aside = row.role || String(row.thread.tid ?? "");
      const width = surface.text(
        "text",
        row.thread.name,
        12,
        middle,
        gutter - (gutter > 150 || row.role ? 72 : 16),
        row.role ? 600 : 400,
      );
      surface.text(row.role ? "alarm" : "dim", aside, 18 + width, middle, gutter - width - 20);
    } else {
      const markers = row.kind === "markers" ? details?.marker_rows[row.place] : undefined;
      const inferred = row.kind === "jobs" && details?.loops[row.loop]?.boundaries === "inferred";
      const name = !markers
        ? `jobs${inferred ? " (inferred)" : ""}`
        : markers.kind === "counter"
          ? markers.name
          : markers.kind === "spans"
            ? "spans"
            : "markers";
      surface.text("dim", name, 24, middle, gutter - 28);
    }
  }

  private paintLane(painter: LanePainter, row: Row, top: number): void {
    const { loader } = this;
    const height = row.to - row.from;
    if (row.kind === "core") painter.cells(loader.cells.get(row.lane) ?? [], top + 3, height - 6, true);
    if (row.kind === "thread")
      painter.cells(loader.cells.get(row.thread.id) ?? [], top + 3, height - 6, false);
    if (row.kind === "jobs") painter.jobs(loader.jobs.get(row.loop) ?? [], top + 2, height - 4);
    if (row.kind !== "markers") return;
    const kind = this.app.trace.details?.marker_rows[row.place]?.kind;
    const markers = loader.markers.get(row.place) ?? [];
    if (kind === "counter") painter.counter(markers, top + 2, height - 4);
    else painter.markers(markers, kind === "spans", top + 2, height - 4);
  }
}
