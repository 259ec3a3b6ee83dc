// What is under the pointer in a lane.
import {
  CORE_STATES,
  type Cell,
  type Job,
  type Leg,
  MIXED,
  type Marker,
  QUEUED,
  RUNNING,
  STATES,
  firstFrom,
  isWait,
  within,
} from "../cells";
import { type Child, dim, make } from "../dom";
import { duration, label, percent, quantity, seconds, sentence } from "../format";
import { details } from "../questions";
import type { Scene, Trace } from "../scene";
import type { Span, ThreadRange } from "../types";
import { contentsOf } from "./contents";
import type { Row } from "./rows";

export interface Hit {
  lines: Child[];
  target?: ThreadRange; // what a click explains
}

const strong = (words: string): HTMLElement => make("strong", {}, words);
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

function describeCell(trace: Trace, cell: Cell, isCore: boolean, next?: Cell): Child[] {
  const length = cell.to - cell.from;
  const who = trace.threads.get(cell.who);
  if (cell.state === MIXED) {
    return [
      strong(`${duration(length)} with several changes`),
      ...shares(cell.times, length, isCore ? CORE_STATES : STATES),
      cell.waiting > 0 && `asleep with work to do: ${duration(cell.waiting)}`,
      isCore
        ? who && `longest run: ${label(who)}`
        : cell.worst > 0 && `longest wait for a core: ${duration(cell.worst)}`,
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
  const state = cell.role === "idle" || cell.role === "waiting" ? cell.role : (STATES[cell.state] ?? "");
  const waker = who ? label(who) : cell.waker;
  const isMoved = cell.state === QUEUED && next?.state === RUNNING && next.cpu !== cell.cpu;
  return [
    strong(`${sentence(state)}${place}: ${duration(length)}`),
    cell.site?.text,
    waker && `woken by ${waker}`,
    !(waker && detail === "woken") && detail,
    isMoved && `then moved to core ${next.cpu}`,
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

function hitLeg(trace: Trace, leg: Leg, verb: string): Hit {
  const { thread, from, to } = leg;
  const words = `${label(trace.threads.get(thread))} ${verb} for ${duration(to - from)}`;
  return {
    lines: [strong(words), when(leg), dim("Click for the reason.")],
    target: { thread, start: from, end: to },
  };
}

function hitCell(scene: Scene, row: Row & { kind: "core" | "thread" }, time: number): Hit | null {
  const cells = contentsOf(scene).cells.get(row.kind === "core" ? row.lane : row.thread.id) ?? [];
  const place = firstFrom(cells, time);
  const cell = cells[place];
  if (!cell || cell.from > time) return null;
  if (row.kind === "core")
    return { lines: [dim(`core ${row.cpu}`), ...describeCell(scene.trace, cell, true)] };
  const lines = [dim(label(row.thread)), ...describeCell(scene.trace, cell, false, cells[place + 1])];
  return isWait(cell)
    ? { lines, target: { thread: row.thread.id, start: cell.from, end: cell.to } }
    : { lines };
}

// `reach` is the time that a pixel stands for.
export function hit(scene: Scene, row: Row, time: number, reach: number): Hit | null {
  const contents = contentsOf(scene);
  switch (row.kind) {
    case "heading":
      return null;
    case "jobs": {
      const job = near(contents.jobs.get(row.loop), time, 2 * reach);
      return job
        ? { lines: describeJob(job), target: { thread: row.thread.id, start: job.from, end: job.to } }
        : null;
    }
    case "markers": {
      const kind = details.answer(scene)?.marker_rows[row.place]?.kind ?? "";
      const all = contents.markers.get(row.place) ?? [];
      const marker =
        near(all, time, 4 * reach) ?? (kind === "counter" ? all[firstFrom(all, time) - 1] : undefined);
      return marker ? { lines: describeMarker(marker, kind) } : null;
    }
    case "object": {
      const [hold, wait] = [near(row.holds, time, reach), near(row.waits, time, reach)];
      return hold ? hitLeg(scene.trace, hold, "held it") : wait ? hitLeg(scene.trace, wait, "waited") : null;
    }
    default:
      return hitCell(scene, row, time);
  }
}

// What the keyboard can step through in a row, in the order of time.
export function stopsIn(scene: Scene, row: Row): Span[] {
  const { cells, jobs, markers } = contentsOf(scene);
  const inView = <T extends Span>(items: T[] = []): T[] => within(items, scene.state.view);
  switch (row.kind) {
    case "heading":
      return [];
    case "jobs":
      return inView(jobs.get(row.loop));
    case "markers":
      return inView(markers.get(row.place));
    case "object":
      return [...inView(row.holds), ...inView(row.waits)].sort((one, other) => one.from - other.from);
    case "core":
      return inView(cells.get(row.lane));
    case "thread":
      return inView(cells.get(row.thread.id)).filter((cell) => cell.state !== RUNNING);
  }
}
