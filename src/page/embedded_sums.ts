// Cuts and sums the lanes that an exported page holds.
import {
  BLOCKED,
  type Cell,
  type Job,
  MIXED,
  QUEUED,
  RUNNING,
  SLEEPING,
  STATES,
  STOPPED,
  UNKNOWN,
  timeIn,
} from "./cells";
import type { Span, ThreadRow } from "./types";

export const overlap = (one: Span, other: Span): number =>
  Math.max(Math.min(one.to, other.to) - Math.max(one.from, other.from), 0);

export function mergeCells(cells: Cell[], grain: number): Cell[] {
  const merged: Cell[] = [];
  for (const cell of cells) {
    const last = merged[merged.length - 1];
    if (last?.to !== cell.from || cell.to - last.from > grain) {
      merged.push(cell);
      continue;
    }
    const times = STATES.map((_, state) => timeIn(last, state) + timeIn(cell, state));
    const { who, worst } = cell.worst > last.worst || last.who === 0 ? cell : last;
    merged[merged.length - 1] = {
      ...last,
      to: cell.to,
      state: MIXED,
      times,
      who,
      waiting: last.waiting + cell.waiting,
      worst: Math.max(worst, last.worst),
      stall: Math.max(cell.stall, last.stall),
    };
  }
  return merged;
}

export function mergeJobs(jobs: Job[], grain: number): Job[] {
  const merged: Job[] = [];
  let column = -Infinity;
  for (const job of jobs) {
    const last = job.to < column + grain ? merged.pop() : undefined;
    if (!last) column = job.to;
    const longest = last && last.to - last.from >= job.to - job.from ? last : job;
    merged.push({ ...longest, standsFor: (last?.standsFor ?? 0) + 1 });
  }
  return merged;
}

// The waits for a core, cut to the span. Throttling splits one wait into neighbouring cells. Of a mixed cell,
// only the longest is known.
export function queueWaits(cells: Cell[], span: Span, throttled: number): number[] {
  const waits: number[] = [];
  cells.forEach((cell, place) => {
    const last = cells[place - 1];
    const goesOn =
      cell.state === QUEUED &&
      last?.state === QUEUED &&
      last.to === cell.from &&
      [last.detail, cell.detail].includes(throttled);
    const before = goesOn ? (waits.pop() ?? 0) : 0;
    const length = before + Math.min(cell.worst, overlap(cell, span));
    if (length > 0) waits.push(length);
  });
  return waits;
}

export const largest = (numbers: number[]): number => numbers.reduce((most, one) => Math.max(most, one), 0);

function idleTime(cell: Cell): number {
  if (cell.state === MIXED) return timeIn(cell, SLEEPING) - cell.waiting;
  return cell.role === "idle" ? cell.to - cell.from : 0;
}

// One thread's row of the summary, for a part of the trace. It is exact unless a cell is mixed. What the
// summary of the whole trace could not see is null here too, and counts as unknown.
export function rowOfSpan(whole: ThreadRow, cells: Cell[], span: Span, throttled: number): ThreadRow {
  const sumOf = (part: (cell: Cell) => number): number =>
    cells.reduce((sum, cell) => sum + (overlap(cell, span) / (cell.to - cell.from)) * part(cell), 0);
  const timeOf = (state: number): number => sumOf((cell) => timeIn(cell, state));
  let unknown = timeOf(UNKNOWN) + (whole.sleeping_ns === null ? timeOf(STOPPED) : 0);
  const ifSeen = (total: number | null, state: number): number | null => {
    if (total !== null) return Math.round(timeOf(state));
    unknown += timeOf(state);
    return null;
  };
  return {
    id: whole.id,
    lifetime_ns: cells.reduce((sum, cell) => sum + overlap(cell, span), 0),
    running_ns: ifSeen(whole.running_ns, RUNNING),
    queued_ns: ifSeen(whole.queued_ns, QUEUED),
    sleeping_ns: ifSeen(whole.sleeping_ns, SLEEPING),
    blocked_ns: ifSeen(whole.blocked_ns, BLOCKED),
    idle_ns: whole.idle_ns === null ? null : Math.round(sumOf(idleTime)),
    unknown_ns: Math.round(unknown),
    queued_max_ns:
      whole.queued_max_ns === null ? null : Math.round(largest(queueWaits(cells, span, throttled))),
    migrations: null,
  };
}
