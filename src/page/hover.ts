// What is under the pointer in a lane.
import type { Trace } from "./app";
import {
  CORE_STATES,
  type Cell,
  type Job,
  MIXED,
  type Marker,
  QUEUED,
  RUNNING,
  SLEEPING,
  STATES,
  firstFrom,
} from "./cells";
import { type Child, make } from "./dom";
import type { LaneLoader } from "./lane_loader";
import { duration, label, percent, quantity, seconds, sentence } from "./format";
import type { Row } from "./rows";
import type { Span, ThreadRange } from "./types";

export interface Hit {
  lines: Child[];
  target?: ThreadRange; // what a click explains
}

const strong = (words: string): HTMLElement => make("strong", {}, words);
const dim = (words: string): HTMLElement => make("span", { class: "dim" }, words);
const when = (span: Span): HTMLElement => dim(`at ${seconds(span.from, 1000)}`);

function near<T extends Span>(items: T[] | undefined, time: number, reach: number): T | undefined {
  const item = items?.[firstFrom(items, time - reach)];
  return item && item.from <= time + reach ? item : undefined;
}

function shares(times: readonly number[], whole: number, names: readonly string[]): string[] {
  return times.flatMap((time, state) =>
    time > 0 ? [`${names[state] ?? ""}: ${duration(time)}, ${percent(time, whole)}`] : [],
  );
}

export function describeJob(job: Job): Child[] {
  const length = job.to - job.from;
  return [
    strong(
      `Job ${job.number}: ${duration(length)}${job.missed ? `, ${duration(length - job.deadline)} late` : ""}`,
    ),
    job.standsFor > 1 && `the longest of ${job.standsFor} here`,
    ...shares(job.times, length, STATES),
    dim(`released at ${seconds(job.from, 1000)}, started ${duration(job.start - job.from)} later`),
    job.deadline > 0 && dim(`deadline ${duration(job.deadline)}`),
  ];
}

function describeCell(trace: Trace, cell: Cell, isCore: boolean): Child[] {
  const length = cell.to - cell.from;
  const who = trace.threads.get(cell.who);
  if (cell.state === MIXED) {
    return [
      strong(`${duration(length)} with several changes`),
      ...shares(cell.times, length, isCore ? CORE_STATES : STATES),
      isCore
        ? who && `longest run: ${label(who)}`
        : cell.worst > 0 && `longest wait: ${duration(cell.worst)}`,
      dim("Zoom in for each."),
    ];
  }
  if (isCore)
    return [
      strong(`${who ? label(who) : sentence(CORE_STATES[cell.state] ?? "")} for ${duration(length)}`),
      when(cell),
    ];
  const detail = cell.state === RUNNING ? "" : (trace.outline.details[cell.detail]?.replace("_", " ") ?? "");
  const place =
    cell.state === RUNNING ? ` on core ${cell.cpu}` : cell.state === QUEUED ? ` for core ${cell.cpu}` : "";
  return [
    strong(`${sentence(STATES[cell.state] ?? "")}${place}: ${duration(length)}`),
    who ? `woken by ${label(who)}` : detail,
    when(cell),
    cell.state !== RUNNING && dim("Click for the reason."),
  ];
}

function describeMarker(marker: Marker, kind: string): Child[] {
  const value = marker.low === marker.high ? String(marker.last) : `${marker.low} to ${marker.high}`;
  const more =
    kind === "counter"
      ? ` = ${value}`
      : kind === "spans" && marker.count === 1
        ? `: ${duration(marker.to - marker.from)}`
        : "";
  return [
    strong(marker.text + more),
    marker.count > 1 && `${quantity(marker.count, "marker")} here`,
    when(marker),
  ];
}

// `reach` is the time that a pixel stands for.
export function hit(trace: Trace, loader: LaneLoader, row: Row, time: number, reach: number): Hit | null {
  if (row.kind === "heading") return null;
  if (row.kind === "jobs") {
    const job = near(loader.jobs.get(row.loop), time, 2 * reach);
    return job
      ? { lines: describeJob(job), target: { thread: row.thread.id, start: job.from, end: job.to } }
      : null;
  }
  if (row.kind === "markers") {
    const kind = trace.details?.marker_rows[row.place]?.kind ?? "";
    const all = loader.markers.get(row.place) ?? [];
    const marker =
      near(all, time, 4 * reach) ?? (kind === "counter" ? all[firstFrom(all, time) - 1] : undefined);
    return marker ? { lines: describeMarker(marker, kind) } : null;
  }
  const cell = near(loader.cells.get(row.kind === "core" ? row.lane : row.thread.id), time, 0);
  if (!cell) return null;
  if (row.kind === "core") return { lines: [dim(`core ${row.cpu}`), ...describeCell(trace, cell, true)] };
  const lines = [dim(label(row.thread)), ...describeCell(trace, cell, false)];
  const isWait = cell.state === QUEUED || cell.state >= SLEEPING;
  return isWait ? { lines, target: { thread: row.thread.id, start: cell.from, end: cell.to } } : { lines };
}
