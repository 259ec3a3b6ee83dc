// What web/answers.cpp writes. Times are nanoseconds from the trace's start.

export interface Span {
  from: number;
  to: number;
}

export interface Thread {
  id: number;
  pid: number | null;
  tid: number | null;
  name: string;
  process: number;
  selected: boolean;
  demand: number;
}

export interface Outline extends Span {
  title: string;
  source: string;
  host: string;
  start_ns: string;
  switches: number;
  lost: number | null;
  sees_wakeups: boolean;
  sees_others: boolean;
  has_stacks: boolean;
  has_wait_stacks: boolean;
  wait_stacks_advice: string;
  warnings: string[];
  details: string[];
  cores: { cpu: number; lane: number }[];
  threads: Thread[];
  queued: number[];
  worst: number[];
}

export interface ThreadRow {
  id: number;
  lifetime_ns: number;
  running_ns: number | null;
  queued_ns: number | null;
  sleeping_ns: number | null;
  blocked_ns: number | null;
  unknown_ns: number;
  queued_max_ns: number | null;
  migrations: number | null;
}

export interface Finding {
  kind: string;
  text: string;
  thread: number | null;
  start: number | null;
  end: number | null;
}

export interface Bar {
  from_ns: number;
  to_ns: number;
  count: number;
}

export interface Findings {
  findings: Finding[];
  rows: ThreadRow[];
  histogram: Bar[];
  p50: number | null;
  p99: number | null;
  worst: number;
}

export interface Stretch {
  thread: number;
  start: number;
  end: number;
}

export interface Loop {
  thread: number;
  boundaries: string;
  period: number;
  deadline: number;
  count: number;
  kept: number;
  misses: number;
}

export interface Details {
  loops: Loop[];
  marker_rows: { thread: number; kind: "instants" | "spans" | "counter"; name: string }[];
  markers_one_in: number;
  markers_left_out: number;
  outliers: Stretch[];
}

export interface Cause {
  kind: string;
  duration: number;
  text: string;
  by: number | null;
  cpu: number | null;
  via: number[];
  conditions: string[];
}

export interface Stall extends Stretch {
  headline: string;
  verdict: string;
  cause_count: number; // an exported page lists only the longest
  causes: Cause[];
  notes: string[];
  advice: string[];
}

export interface RangeSummary {
  rows: ThreadRow[];
  approximate: boolean;
}

export interface Profile {
  weighs_time: boolean;
  approximate?: boolean;
  names: string[];
  // A weight, and then places in `names` from the thread inwards.
  stacks: number[][];
}

export interface News {
  generation: number;
  progress: number;
  live: boolean;
  ended: boolean;
  error: string | null;
}

export interface LaneQuery extends Span {
  columns: number;
  lanes: number[];
  loops: number[];
  markers: number[];
  patient?: boolean;
}

export type WireMarker = [
  start: number,
  end: number,
  count: number,
  text: string,
  low: number,
  high: number,
  last: number,
];

export interface WireLanes {
  lanes: number[][][];
  jobs: number[][][];
  markers: WireMarker[][];
  arrows: number[][];
  has_arrows: boolean;
  could_be_sharper: boolean;
}
