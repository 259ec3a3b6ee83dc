// Draws what is inside one lane.
import type { Trace } from "./app";
import {
  type Cell,
  type Job,
  MIXED,
  type Marker,
  QUEUED,
  RUNNING,
  SLEEPING,
  STATES,
  UNKNOWN,
  within,
} from "./cells";
import { duration } from "./format";
import type { Ink, Surface } from "./surface";
import type { Span } from "./types";

// Between times and places on a surface.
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

const THREAD_INKS: readonly Ink[] = STATES;
const CORE_INKS: readonly Ink[] = ["running", "others", "sleeping", "sleeping", "stopped", "unknown"];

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
    if (first && last) this.bar("sleeping", { from: first.from, to: last.to }, top + height / 2 - 2, 4);
    this.mixed(
      cells.filter((cell) => cell.state === MIXED),
      inks,
      top,
      height,
    );
    for (const cell of cells) {
      if (cell.state !== MIXED && cell.state !== SLEEPING)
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
      if (scale.x(job.to) - scale.x(job.from) > 6)
        surface.box(ink, scale.x(job.from), top + 2, 1, height - 4);
      this.bar(ink, { from: job.start, to: job.to }, top, height, job.missed ? 1 : 0.4);
      if (job.standsFor === 1)
        this.caption(
          job.missed ? "on-strong" : "text",
          `${job.number}${width > 90 ? ` · ${duration(job.to - job.from)}` : ""}`,
          { from: job.start, to: job.to },
          top + height / 2,
        );
      if (job.deadline > 0 && scale.x(job.from + job.deadline) - scale.x(job.from) > 60) {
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
      if (room > 40) this.surface.text("dim", marker.text, x + 4, top + height / 2, room);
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
      if (this.scale.x(held.to) - this.scale.x(held.from) > 50)
        this.caption("text", String(value.last), held, top + height / 2);
    });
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
    if (isCore && width > 4) this.surface.box("paper", this.scale.x(cell.from), top, 0.5, height);
    if (width < 34 || cell.state === UNKNOWN) return;
    const words = isCore
      ? (this.trace.threads.get(cell.who)?.name ?? "offline")
      : `${STATES[cell.state] ?? ""} ${duration(cell.to - cell.from)}`;
    if (isCore || width > 105)
      this.caption(
        cell.state === RUNNING ? "on-strong" : ink === "others" ? "text" : "on-light",
        words,
        cell,
        top + height / 2,
      );
  }

  // One colour at a time, which is much faster.
  private mixed(cells: Cell[], inks: readonly Ink[], top: number, height: number): void {
    const filled = cells.map(() => 0);
    inks.forEach((ink, state) => {
      if (state === SLEEPING) return;
      cells.forEach((cell, place) => {
        const share = (height * (cell.times[state] ?? 0)) / (cell.to - cell.from);
        const below = filled[place] ?? 0;
        const part = Math.min(state === RUNNING && share > 0 ? Math.max(share, 2) : share, height - below);
        if (part >= 0.3) this.bar(ink, cell, top + height - (filled[place] = below + part), part);
      });
    });
  }

  // A long wait stays visible at any zoom. Where they are everywhere, only the longer ones stand out.
  private stalls(cells: Cell[], top: number, height: number): void {
    const long = cells.filter(
      (cell) =>
        cell.worst >= this.trace.outline.shortest_stall && (cell.state === MIXED || cell.state === QUEUED),
    );
    const usual =
      long.length > this.scale.width / 20
        ? (long.map((cell) => cell.worst).sort((a, b) => a - b)[long.length >> 1] ?? 0)
        : 0;
    for (const cell of long) {
      const [from, to] = [this.scale.x(cell.from), this.scale.x(cell.to)];
      if (cell.worst >= 2 * usual && (cell.state === MIXED || to - from < 3))
        this.surface.box("queued", (from + to) / 2 - 1.5, top - 1, 3, height + 2);
    }
  }
}
