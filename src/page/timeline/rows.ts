// Which lanes there are, from top to bottom.
import type { Leg } from "../cells";
import { quantity } from "../format";
import { details, findings } from "../questions";
import { type Scene, derived } from "../scene";
import { foundThreads } from "../search";
import { type Story, storyOf } from "../story";
import type { Thread } from "../types";

export type RowContent =
  | { kind: "heading"; title: string; aside: string; process?: number; isOpen?: boolean }
  | { kind: "core"; cpu: number; lane: number }
  | { kind: "thread"; thread: Thread; role: string; isInStory: boolean }
  | { kind: "jobs"; thread: Thread; loop: number }
  | { kind: "markers"; thread: Thread; place: number }
  // The waits on an object and its holds, of one thread or of all.
  | { kind: "object"; thread: Thread | null; role: string; waits: Leg[]; holds: Leg[] };
export type Row = RowContent & { from: number; to: number }; // in pixels

// A row on the screen.
export interface PlacedRow {
  row: Row;
  top: number;
}

export interface Layout {
  rows: Row[];
  pinned: Row[]; // They stay at the bottom, so that pinning moves no other row.
  longestLabel: number; // in letters
}

const HEIGHTS = { heading: 26, core: 24, thread: 24, jobs: 18, markers: 18, object: 24 };
// A search for no more threads than this shows their jobs between idle waits.
const FEW_THREADS = 8;

// Threads of a live capture keep their order, whatever their load does.
const ranks = new Map<number, number>();

export const heightOf = (rows: Row[]): number => rows[rows.length - 1]?.to ?? 0;

// The rows below each thread. Nearly every thread has jobs between idle waits, so those are kept apart.
const extrasOf = derived(
  (scene) => [details.answer(scene)],
  (scene) => {
    const extras = new Map<number, { row: RowContent; isMinor: boolean }[]>();
    const add = (id: number, isMinor: boolean, row: (thread: Thread) => RowContent): void => {
      const thread = scene.trace.threads.get(id);
      if (thread) extras.set(id, [...(extras.get(id) ?? []), { row: row(thread), isMinor }]);
    };
    const { loops = [], marker_rows = [] } = details.answer(scene) ?? {};
    loops.forEach((one, loop) =>
      add(one.thread, one.boundaries === "idle", (thread) => ({ kind: "jobs", thread, loop })),
    );
    marker_rows.forEach((one, place) =>
      add(one.thread, false, (thread) => ({ kind: "markers", thread, place })),
    );
    return extras;
  },
);

function meaningOfArrows({ stall, legs }: Story): string {
  if (legs.length > 0) return "Red frames and arrows follow the work.";
  const isHeldUp = stall?.chains.some(
    ({ by, via }) => via.length > 0 || (by !== null && by !== stall.thread),
  );
  return isHeldUp ? "A red arrow points to whom a thread held up." : "";
}

class RowList {
  readonly rows: Row[] = [];

  constructor(private readonly scene: Scene) {}

  add(content: RowContent): void {
    const from = heightOf(this.rows);
    this.rows.push({ ...content, from, to: from + HEIGHTS[content.kind] });
  }

  addThread(id: number, withMinorRows: boolean): void {
    const thread = this.scene.trace.threads.get(id);
    if (thread) this.add({ kind: "thread", thread, role: "", isInStory: false });
    this.addExtras(id, withMinorRows);
  }

  addExtras(id: number, withMinorRows: boolean): void {
    for (const { row, isMinor } of extrasOf(this.scene).get(id) ?? [])
      if (withMinorRows || !isMinor) this.add(row);
  }

  addStory(story: Story): void {
    const { title, roles, stall, holds, waits } = story;
    const { threads, outline } = this.scene.trace;
    this.add({ kind: "heading", title, aside: meaningOfArrows(story) });
    if (holds) this.add({ kind: "object", thread: null, role: "", waits: [], holds });
    for (const [id, role] of roles) {
      const thread = threads.get(id);
      const own = (legs: Leg[] | null): Leg[] => (legs ?? []).filter((leg) => leg.thread === id);
      if (thread && waits) this.add({ kind: "object", thread, role, waits: own(waits), holds: own(holds) });
      else if (thread) this.add({ kind: "thread", thread, role, isInStory: true });
      if (id === stall?.thread) this.addExtras(id, true);
    }
    for (const core of outline.cores) {
      if (stall?.chains.some(({ cpu }) => cpu === core.cpu)) this.add({ kind: "core", ...core });
    }
  }

  addProcesses(threads: Thread[], areOpen: boolean): void {
    const { state } = this.scene;
    const areFew = (foundThreads(this.scene)?.size ?? Infinity) <= FEW_THREADS;
    const processes = new Map<number, Thread[]>();
    for (const thread of threads) {
      const members = processes.get(thread.process) ?? [];
      members.push(thread);
      processes.set(thread.process, members);
    }
    for (const [process, members] of processes) {
      const leader = members.find((thread) => thread.tid === thread.pid) ?? members[0];
      const isOpen = state.search !== "" || areOpen !== state.toggled.includes(process);
      if (members.length > 1) {
        const aside = `pid ${leader?.pid ?? "?"}, ${quantity(members.length, "thread")}`;
        this.add({ kind: "heading", title: leader?.name ?? "", aside, process, isOpen });
      }
      if (isOpen || members.length === 1) members.forEach((thread) => this.addThread(thread.id, areFew));
    }
  }
}

// Returns the threads in the summary's order. Those that the summary lacks are ordered by their estimated
// demand, as are all until it has arrived.
function inOrder(scene: Scene): Thread[] {
  const places = new Map(findings.answer(scene)?.rows.map((row, place) => [row.id, place]));
  const placeOf = (thread: Thread): number => places.get(thread.id) ?? places.size;
  const threads = [...scene.trace.outline.threads].sort(
    (one, other) => placeOf(one) - placeOf(other) || other.estimated_demand - one.estimated_demand,
  );
  if (!scene.trace.isLive) return threads;
  for (const { tid } of threads) if (!ranks.has(tid ?? 0)) ranks.set(tid ?? 0, ranks.size);
  return threads.sort((one, other) => (ranks.get(one.tid ?? 0) ?? 0) - (ranks.get(other.tid ?? 0) ?? 0));
}

export const CORES_GROUP = -1;

function scrolledRows(scene: Scene): Row[] {
  const { state, trace } = scene;
  const list = new RowList(scene);
  const story = storyOf(scene);
  if (story) list.addStory(story);

  const { cores } = trace.outline;
  const showsCores = state.search === "" && cores.length <= 16 !== state.toggled.includes(CORES_GROUP);
  if (state.search === "")
    list.add({
      kind: "heading",
      title: "Cores",
      aside: String(cores.length),
      process: CORES_GROUP,
      isOpen: showsCores,
    });
  if (showsCores) cores.forEach((core) => list.add({ kind: "core", ...core }));

  const found = foundThreads(scene);
  const threads = inOrder(scene).filter((thread) => found?.has(thread.id) !== false);
  for (const selected of [true, false]) {
    const part = threads.filter((thread) => thread.selected === selected);
    // A process with one thread has no heading, and would seem to belong to the process above it. So such
    // processes are grouped together.
    const sizes = new Map<number, number>();
    for (const { process } of part) sizes.set(process, (sizes.get(process) ?? 0) + 1);
    const isAlone = (thread: Thread): boolean => sizes.get(thread.process) === 1;
    const comesFirst = part[0] !== undefined && isAlone(part[0]);
    if (comesFirst || (!selected && part.length > 0))
      list.add({ kind: "heading", title: selected ? "Threads" : "Other programs", aside: "" });
    if (comesFirst) list.addProcesses(part.filter(isAlone), true);
    list.addProcesses(
      part.filter((thread) => !isAlone(thread)),
      selected,
    );
    if (!comesFirst && part.some(isAlone)) {
      list.add({ kind: "heading", title: "Processes with one thread", aside: "" });
      list.addProcesses(part.filter(isAlone), true);
    }
  }
  if (threads.length === 0) list.add({ kind: "heading", title: "No thread matches", aside: "" });
  return list.rows;
}

// The pins take no more than `room` pixels. The newest ones are kept.
function pinnedRows(scene: Scene, room: number): Row[] {
  const { pins } = scene.state;
  for (let shown = Math.min(pins.length, Math.ceil(room / HEIGHTS.thread)); shown > 0; --shown) {
    const list = new RowList(scene);
    const aside = shown < pins.length ? `no room for ${pins.length - shown} more` : "";
    list.add({ kind: "heading", title: "Pinned", aside });
    for (const id of pins.slice(-shown)) list.addThread(id, true);
    if (heightOf(list.rows) <= room || shown === 1) return list.rows;
  }
  return [];
}

export const layoutOf = derived(
  (scene) => {
    const { pins, toggled, search } = scene.state;
    return [
      findings.answer(scene),
      details.answer(scene),
      storyOf(scene),
      pins,
      toggled,
      search,
      scene.viewport.height,
    ];
  },
  (scene): Layout => ({
    rows: scrolledRows(scene),
    pinned: pinnedRows(scene, scene.viewport.height / 2),
    longestLabel: scene.trace.outline.threads.reduce(
      (most, { name, selected }) => Math.max(most, selected ? name.length : 0),
      0,
    ),
  }),
);
