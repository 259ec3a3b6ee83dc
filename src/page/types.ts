// What report/viewer.cpp, report/viewer_panels, report/lanes.cpp and report/flame.cpp write, as far as the page
// reads it. Times are nanoseconds from the trace's start. A thread is given by its `id`.

export interface Span {
  from: number;
  to: number;
}

export interface Thread {
  id: number;
  pid: number | null;
  tid: number | null;
  name: string;
  aliases?: string[]; // what else --thread finds it by
  process: number;
  selected: boolean;
  estimated_demand: number; // about how long it ran or was queued; only for the order of the lanes
}

export interface Outline extends Span {
  title: string;
  source: string;
  host: string;
  start_ns: string;
  switches: number;
  losses: string;
  shortest_stall: number;
  sees_wakeups: boolean;
  sees_others: boolean;
  has_stacks: boolean;
  has_wait_stacks: boolean;
  wait_stacks_advice: string;
  warnings: string[];
  blind_spots: string[];
  details: string[];
  baseline: { duration_ns: number; has_stacks: boolean; has_wait_stacks: boolean } | null;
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
  idle_ns: number | null; // a part of the sleeping time
  unknown_ns: number;
  queued_max_ns: number | null;
  migrations: number | null;
}

export interface ChosenObject {
  site: number;
  text: string;
  is_lock: boolean;
}

export interface Stack {
  title: string;
  frames: { text: string; own: boolean }[]; // innermost first
}

// What a finding and a stall both show below their words.
export interface Evidence {
  chosen_object: ChosenObject | null;
  stacks: Stack[];
}

// A finding of `summary --format json`, with more keys for the page.
export interface Finding extends Evidence {
  severity: "problem" | "note";
  heading: string;
  printable_text: string;
  duration_ns: number | null;
  thread: number | null;
  start: number | null;
  end: number | null;
  culprit: number | null;
  victim_threads: number[];
  steps?: unknown[] | null; // of a command's critical path
}

export interface Bar {
  from_ns: number;
  to_ns: number;
  count: number;
}

export interface Findings {
  findings: Finding[];
  no_findings: { text: string; reassuring: boolean } | null;
  rows: ThreadRow[]; // in the summary's order
}

export interface Latency {
  histogram: Bar[];
  p50: number | null;
  p99: number | null;
  worst: number;
  outliers: ThreadRange[];
  approximate?: boolean;
}

export interface ThreadRange {
  thread: number;
  start: number;
  end: number;
}

// The loop of one thread.
export interface Loop {
  thread: number;
  index: number; // among those of its thread
  boundaries: string;
  count: number;
  kept: number;
}

export interface Details {
  loops: Loop[];
  marker_rows: { thread: number; kind: "instants" | "spans" | "counter"; name: string }[];
  markers_one_in: number;
  markers_left_out: number;
}

// What stands behind one cause that the text names.
export interface Chain {
  by: number | null;
  cpu: number | null;
  via: number[];
}

// One line of the text that `explain` prints.
export interface StallLine {
  role: "headline" | "verdict" | "cause" | "condition" | "code" | "comparison" | "advice";
  text: string;
  duration_ns: number | null; // of a cause
  kind: string | null; // of a cause, but not of the line that sums the smaller ones
}

// A stall of `explain --format json`, with its place on the timeline and its lines added.
export interface Stall extends ThreadRange, Evidence {
  duration_ns: number;
  chains: Chain[];
  lines: StallLine[];
}

export interface Stalls {
  stalls: (ThreadRange & { headline: string; text: string })[];
}

// Its range is that of the longest wait.
export interface WaitRow extends ThreadRange {
  what: string;
  who: string;
  idle: boolean | null;
  duration_ns: number;
  count: number;
  chosen_object: ChosenObject | null;
}

export interface Waits {
  text: string;
  notes: string[];
  rows: WaitRow[];
}

export interface GraphNode {
  name: string;
  threads: number[]; // the first few
  running_ns: number | null;
  lifetime_ns: number;
}

export interface GraphLink {
  waiter: number; // these two are places among the nodes
  ender: number;
  idle: boolean;
  duration_ns: number;
  text: string;
}

export interface Links {
  notes: string[];
  nodes: GraphNode[];
  links: GraphLink[];
}

export type WireLeg = [thread: number, from: number, to: number];

export interface ObjectHistory {
  chosen_object: ChosenObject;
  sites: number[];
  notes: string[];
  parties: { thread: number; waited_ns: number; held_ns: number }[];
  waits: WireLeg[];
  holds: WireLeg[];
}

export interface SlowJob extends ThreadRange {
  number: number;
  duration_ns: number;
  missed: boolean;
}

// The key `slow_jobs` of `jobs --format json`.
export interface JobContrast {
  text: string;
  slow_ns: number;
  median_ns: number;
  differences: {
    by: string;
    name: string | null;
    state: string | null;
    kind: string | null;
    call: string | null;
    slow_ns: number;
    median_ns: number | null;
  }[];
}

// A loop as `jobs` lists it, which may be that of a pool.
export interface LoopReport {
  title: string;
  threads: number[];
  index: number;
  boundaries: string;
  period: number;
  deadline: number;
  count: number;
  misses: number;
  notes: string[];
  slow_jobs: JobContrast | null;
  slowest: SlowJob[];
}

export interface Jobs {
  loops: LoopReport[];
  left_out: number;
}

// Its thread is that of the leg that was slowest.
export interface Flow extends ThreadRange {
  text: string;
  latency: string;
  cause: string;
  legs: WireLeg[];
}

export interface FlowRoute {
  name: string;
  figures: string;
  texts: string[];
  notes: string[];
  stages: { name: string; times: number[] }[]; // in its queue, queued, running, waiting and unknown
  slowest: Flow[];
}

export interface Flows {
  notes: string[];
  routes: FlowRoute[];
}

export interface Path {
  notes: string[];
  legs: WireLeg[];
  steps: { text: string; kind: string; duration_ns: number }[];
}

export interface Comparison {
  text: string;
  texts: string[];
  notes: string[];
  findings: { change: string; severity: string; text: string }[];
  headings: string[];
  threads: string[][];
}

export interface RangeSummary {
  rows: ThreadRow[];
  approximate: boolean;
}

export interface Profile {
  weighs_time: boolean;
  approximate?: boolean;
  names: string[];
  own: number[]; // the indices of the names that are the program's own functions
  // Each stack is its weight, followed by indices into `names`, from the thread to the innermost function.
  stacks: number[][];
}

export interface Status {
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
  patient?: 1;
  round?: number; // asks again when the server knows more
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

export interface Site {
  site: number;
  object: string;
  call: string;
  function: string;
  text: string; // all three, as they follow "waited"
}

export interface WireLanes {
  lanes: number[][][];
  sites: Site[];
  wakers: [number: number, name: string][];
  jobs: number[][][];
  markers: WireMarker[][];
  arrows: number[][];
  has_arrows: boolean;
  could_be_sharper: boolean;
}
