// Draws what is inside one lane.
import {
  BLOCKED,
  type Cell,
  type Job,
  type Leg,
  MIXED,
  type Marker,
  QUEUED,
  RUNNING,
  SLEEPING,
  STATES,
  UNKNOWN,
  within,
} from "../cells";
import { duration, listOf } from "../format";
import type { Trace } from "../scene";
import type { Ink, Surface } from "../surface";
import type { Span } from "../types";

// Converts between times and x positions on a surface.
export class Scale {
  constructor(
    readonly view: Span,
    readonly left: number,
    readonly width: number,
  ) {}

  x = (time: number): number =>
    this.left + ((time - this.view.from) / (this.view.to - this.view.from)) * this.width;
  time = (x: number): number =>
    this.view.from + ((x - this.left) / this.width) * (this.view.to - this.view.from);
}

const THREAD_INKS: readonly Ink[] = ["running", "queued", "waiting", "blocked", "stopped", "unknown"];
const CORE_INKS: readonly Ink[] = ["running", "others", "sleeping", "sleeping", "stopped", "unknown"];

// The least widths, in pixels, at which a detail is drawn. In less room it would not be legible.
const LEAST_WIDTH = {
  release: 6, // of a job, for the tick at its release
  deadline: 60, // from a job's release to its deadline, for the flag there
  responseTime: 90, // of a job, for its response time after its number
  markerText: 40, // up to the next marker
  counterValue: 50,
  separator: 4, // of a run on a core, for the line that parts it from the run before
  threadName: 34, // of a run on a core
  stateName: 105, // of an interval, for its state and length
} as const;
// In a mixed cell, any running time is at least this many pixels high, so that a mostly idle thread shows.
const LEAST_RUNNING_HEIGHT = 2;
// A share that is fewer pixels high than this would be invisible, so it is not drawn.
const LEAST_SHARE_HEIGHT = 0.3;
const LEAST_SHADE = 0.25;
const STALL_MARK_WIDTH = 3;
// A lane is crowded if it has fewer pixels than this for each stall.
const LEAST_ROOM_FOR_STALL = 20;
// In a crowded lane, a stall is marked only if it is this many times as long as the median one.
const LONG_STALL_FACTOR = 2;

function captionOf({ site, from, to }: Cell, state: string): string {
  const where = site?.function && `in ${site.function}`;
  return listOf(
    [listOf([site?.object || site?.call || state, where], " "), duration(to - from)],
    site ? " · " : " ",
  );
}

export class LanePainter {
  constructor(
    private readonly surface: Surface,
    private readonly scale: Scale,
    private readonly trace: Trace,
  ) {}

  cells(all: Cell[], top: number, height: number, isCore: boolean): void {
    const cells = within(all, this.scale.view);
    const inks = isCore ? CORE_INKS : THREAD_INKS;
    const [first, last] = [cells[0], cells[cells.length - 1]];
    if (first && last) this.bar("idle", { from: first.from, to: last.to }, top + height / 2 - 1, 2);
    this.mixed(
      cells.filter((cell) => cell.state === MIXED),
      inks,
      top,
      height,
    );
    for (const cell of cells) {
      if (cell.state === SLEEPING && !isCore) this.sleep(cell, top, height);
      else if (cell.state !== MIXED && cell.state !== SLEEPING)
        this.plain(cell, inks[cell.state] ?? "unknown", top, height, isCore);
    }
    if (!isCore) this.stalls(cells, top, height);
  }

  jobs(jobs: Job[], top: number, height: number): void {
    const { surface, scale } = this;
    for (const job of within(jobs, scale.view)) {
      const ink = job.missed ? "alarm" : "marker";
      const width = scale.x(job.to) - scale.x(job.start);
      this.bar(ink, { from: job.from, to: job.start }, top + height / 2 - 0.5, 1);
      if (scale.x(job.to) - scale.x(job.from) > LEAST_WIDTH.release)
        surface.box(ink, scale.x(job.from), top + 2, 1, height - 4);
      this.bar(ink, { from: job.start, to: job.to }, top, height, job.missed ? 1 : 0.4);
      if (job.standsFor === 1)
        this.caption(
          job.missed ? "on-strong" : "text",
          `${job.number}${width > LEAST_WIDTH.responseTime ? ` · ${duration(job.to - job.from)}` : ""}`,
          { from: job.start, to: job.to },
          top + height / 2,
        );
      if (job.deadline > 0 && scale.x(job.from + job.deadline) - scale.x(job.from) > LEAST_WIDTH.deadline) {
        surface.box(
          job.missed ? "text" : "dim",
          scale.x(job.from + job.deadline) - 1,
          top - 1,
          1,
          height + 2,
        );
        surface.box(job.missed ? "text" : "dim", scale.x(job.from + job.deadline) - 5, top - 1, 5, 3);
      }
    }
  }

  markers(markers: Marker[], areSpans: boolean, top: number, height: number): void {
    const shown = within(markers, this.scale.view);
    shown.forEach((marker, place) => {
      const x = this.scale.x(marker.from);
      if (areSpans) {
        this.bar("marker", marker, top, height, 0.4);
        if (marker.count === 1) this.caption("text", marker.text, marker, top + height / 2);
        return;
      }
      this.surface.box("marker", x - 0.5, top + 1, 1.5, height - 2);
      const room = this.scale.x(shown[place + 1]?.from ?? this.scale.view.to) - x - 8;
      if (room > LEAST_WIDTH.markerText) this.surface.text("dim", marker.text, x + 4, top + height / 2, room);
    });
  }

  counter(values: Marker[], top: number, height: number): void {
    const low = values.reduce((least, value) => Math.min(least, value.low), 0);
    const high = values.reduce((most, value) => Math.max(most, value.high), low);
    const rise = (value: number): number => (high > low ? ((value - low) / (high - low)) * height : 0);
    values.forEach((value, place) => {
      const held = { from: value.to, to: values[place + 1]?.from ?? this.scale.view.to };
      this.bar("marker", value, top + height - rise(value.high), rise(value.high), 0.4);
      this.bar("marker", held, top + height - rise(value.last), rise(value.last), 0.3);
      this.bar("marker", held, top + height - rise(value.last), 1);
      if (this.scale.x(held.to) - this.scale.x(held.from) > LEAST_WIDTH.counterValue)
        this.caption("text", String(value.last), held, top + height / 2);
    });
  }

  // Legs that are narrower than a pixel add up to its shade.
  legs(ink: Ink, legs: Leg[], top: number, height: number, nameOf?: (leg: Leg) => string): void {
    const { scale } = this;
    const shades = new Map<number, number>();
    for (const leg of within(legs, scale.view)) {
      const [x, width] = [scale.x(leg.from), scale.x(leg.to) - scale.x(leg.from)];
      if (width < 1) {
        shades.set(Math.floor(x), (shades.get(Math.floor(x)) ?? 0) + width);
        continue;
      }
      this.bar(ink, leg, top, height);
      if (nameOf && width > LEAST_WIDTH.threadName)
        this.caption(ink === "waiting" ? "text" : "on-strong", nameOf(leg), leg, top + height / 2);
    }
    for (const [x, shade] of shades)
      this.surface.box(ink, x, top, 1, height, Math.min(Math.max(shade, LEAST_SHADE), 1));
  }

  // An idle sleep leaves the faint line as it is.
  private sleep(cell: Cell, top: number, height: number): void {
    const hasRoom = this.scale.x(cell.to) - this.scale.x(cell.from) > LEAST_WIDTH.stateName;
    if (cell.role === "waiting") {
      this.bar("waiting", cell, top, height);
      if (hasRoom) this.caption("text", captionOf(cell, "waiting"), cell, top + height / 2);
    } else if (cell.role !== "idle") {
      const hasCaption = hasRoom && cell.site !== undefined;
      this.bar("sleeping", cell, hasCaption ? top + 2 : top + height / 2 - 2, hasCaption ? height - 4 : 4);
      if (hasCaption) this.caption("text", captionOf(cell, "sleeping"), cell, top + height / 2);
    }
  }

  private bar(ink: Ink, span: Span, top: number, height: number, opacity = 1): void {
    const x = this.scale.x(span.from);
    this.surface.box(ink, x, top, this.scale.x(span.to) - x, height, opacity);
  }

  private caption(ink: Ink, words: string, span: Span, middle: number): void {
    const x = Math.max(this.scale.x(span.from), this.scale.left) + 5;
    this.surface.text(ink, words, x, middle, Math.min(this.scale.x(span.to), this.surface.width) - x - 3);
  }

  private plain(cell: Cell, ink: Ink, top: number, height: number, isCore: boolean): void {
    if (cell.state === UNKNOWN) this.bar("paper", cell, top, height);
    this.bar(ink, cell, top, height);
    const width = this.scale.x(cell.to) - this.scale.x(cell.from);
    if (isCore && width > LEAST_WIDTH.separator)
      this.surface.box("paper", this.scale.x(cell.from), top, 0.5, height);
    if (width < LEAST_WIDTH.threadName || cell.state === UNKNOWN) return;
    const words = isCore
      ? (this.trace.threads.get(cell.who)?.name ?? "offline")
      : captionOf(cell, STATES[cell.state] ?? "");
    if (isCore || width > LEAST_WIDTH.stateName)
      this.caption(
        cell.state === RUNNING ? "on-strong" : ink === "others" ? "text" : "on-light",
        words,
        cell,
        top + height / 2,
      );
  }

  // Draws the mixed cells as stacked shares. It draws one colour at a time, since changing the colour is
  // slow.
  private mixed(cells: Cell[], inks: readonly Ink[], top: number, height: number): void {
    const filled = cells.map(() => 0);
    inks.forEach((ink, state) => {
      cells.forEach((cell, place) => {
        const share =
          (height * (state === SLEEPING ? cell.waiting : (cell.times[state] ?? 0))) / (cell.to - cell.from);
        const below = filled[place] ?? 0;
        const part = Math.min(
          state === RUNNING && share > 0 ? Math.max(share, LEAST_RUNNING_HEIGHT) : share,
          height - below,
        );
        if (part >= LEAST_SHARE_HEIGHT)
          this.bar(ink, cell, top + height - (filled[place] = below + part), part);
      });
    });
  }

  // Marks the stalls, so that they stay visible at any zoom. If they crowd the lane, only those that are much
  // longer than the median are marked.
  private stalls(cells: Cell[], top: number, height: number): void {
    const stalled = cells.filter((cell) => cell.stall > 0);
    const median =
      stalled.length > this.scale.width / LEAST_ROOM_FOR_STALL
        ? (stalled.map((cell) => cell.stall).sort((a, b) => a - b)[stalled.length >> 1] ?? 0)
        : 0;
    for (const cell of stalled) {
      const [from, to] = [this.scale.x(cell.from), this.scale.x(cell.to)];
      const isMixed = cell.state === MIXED;
      if (cell.stall < LONG_STALL_FACTOR * median || (!isMixed && to - from >= STALL_MARK_WIDTH)) continue;
      const isQueued = isMixed ? cell.worst >= cell.stall : cell.state === QUEUED;
      const isBlocked = isMixed ? (cell.times[BLOCKED] ?? 0) > cell.waiting : cell.state === BLOCKED;
      const x = (from + to - STALL_MARK_WIDTH) / 2;
      this.surface.box(
        isQueued ? "queued" : isBlocked ? "blocked" : "waiting",
        x,
        top - 1,
        STALL_MARK_WIDTH,
        height + 2,
      );
    }
  }
}
