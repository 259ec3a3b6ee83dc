// The contents of lanes, unpacked.
import type { Site, Span, WireLanes, WireLeg } from "./types";

export const STATES = ["running", "queued", "sleeping", "blocked", "stopped", "unknown"] as const;
export const RUNNING = 0,
  QUEUED = 1,
  SLEEPING = 2,
  BLOCKED = 3,
  STOPPED = 4,
  UNKNOWN = 5;
// On a core's lane, the indices of STATES say instead who held the core.
export const CORE_STATES = ["these threads", "other programs", "idle", "", "offline", "unknown"] as const;
export const MIXED = -1;

// What a sleep means for its thread, in the order of WaitRole.
const ROLES = ["unclear", "idle", "waiting", "waiting"] as const;

export interface Cell extends Span {
  state: number;
  who: number; // the thread that woke it; on a core's lane, the one that ran
  waker?: string | undefined; // that is no thread
  site?: Site | undefined;
  role?: (typeof ROLES)[number] | undefined; // of a sleep
  waiting: number; // the time of its sleeps that are known to have work
  worst: number; // the longest wait for a core
  stall: number; // the length of the longest stall, queued or blocked, or 0 if there is none
  detail: number;
  cpu: number;
  times: readonly number[]; // the time in each state, for a mixed cell
}

export interface Job extends Span {
  number: number;
  start: number;
  deadline: number;
  missed: boolean;
  standsFor: number;
  times: readonly number[];
}

export interface Marker extends Span {
  count: number;
  text: string;
  low: number;
  high: number;
  last: number;
}

export interface Leg extends Span {
  thread: number;
}

export const unpackLegs = (legs: WireLeg[]): Leg[] =>
  legs.map(([thread, from, to]) => ({ thread, from, to })).sort((one, other) => one.to - other.to);

export interface Arrow {
  time: number;
  thread: number;
  fromLane: number;
  toLane: number;
}

export interface Lanes {
  lanes: Cell[][];
  jobs: Job[][];
  markers: Marker[][];
  arrows: Arrow[];
  hasArrows: boolean;
  couldBeSharper: boolean;
}

const NO_TIMES: readonly number[] = [];

function unpackCells(packed: number[][], sites: Map<number, Site>, wakers: Map<number, string>): Cell[] {
  let to = 0;
  return packed.map((numbers) => {
    const [gap = 0, length = 0, code = 0, who = 0] = numbers;
    const stall = numbers[numbers.length - 1] ?? 0;
    const from = to + gap;
    to = from + length;
    if (code === 0) {
      const [worst = 0, waiting = 0] = [numbers[4], numbers[11]];
      return {
        from,
        to,
        state: MIXED,
        who,
        waiting,
        worst,
        stall,
        detail: 0,
        cpu: 0,
        times: numbers.slice(5, 11),
      };
    }
    const [, , , , detail = 0, cpu = 0, site = 0, meaning = 0] = numbers;
    const state = code - 1;
    const role = state === SLEEPING ? ROLES[meaning] : undefined;
    return {
      from,
      to,
      state,
      who,
      waker: wakers.get(who),
      site: sites.get(site),
      role,
      waiting: role === "waiting" ? length : 0,
      worst: state === QUEUED ? length : 0,
      stall,
      detail,
      cpu,
      times: NO_TIMES,
    };
  });
}

export function unpack(wire: WireLanes): Lanes {
  const sites = new Map(wire.sites.map((site) => [site.site, site]));
  const wakers = new Map(wire.wakers);
  return {
    lanes: wire.lanes.map((cells) => unpackCells(cells, sites, wakers)),
    jobs: wire.jobs.map((jobs) =>
      jobs.map(
        ([number = 0, from = 0, start = 0, to = 0, deadline = 0, missed = 0, standsFor = 1, ...times]) => ({
          number,
          from,
          start,
          to,
          deadline,
          missed: missed === 1,
          standsFor,
          times,
        }),
      ),
    ),
    markers: wire.markers.map((row) =>
      row.map(([from, to, count, text, low, high, last]) => ({ from, to, count, text, low, high, last })),
    ),
    arrows: wire.arrows.map(([time = 0, thread = 0, fromLane = 0, toLane = 0]) => ({
      time,
      thread,
      fromLane,
      toLane,
    })),
    hasArrows: wire.has_arrows,
    couldBeSharper: wire.could_be_sharper,
  };
}

export const isWait = (cell: Cell): boolean => cell.state !== MIXED && cell.state !== RUNNING;

export function timeIn(cell: Cell, state: number): number {
  if (cell.state === MIXED) return cell.times[state] ?? 0;
  return cell.state === state ? cell.to - cell.from : 0;
}

// Returns the index of the first item that ends at or after this time.
export function firstFrom(items: readonly Span[], time: number): number {
  let low = 0;
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >> 1;
    if ((items[middle]?.to ?? 0) < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function within<T extends Span>(items: readonly T[], span: Span): T[] {
  const first = firstFrom(items, span.from);
  let end = first;
  while (end < items.length && (items[end]?.from ?? 0) < span.to) ++end;
  return items.slice(first, end);
}
