// Which lanes there are, from top to bottom.
import type { App } from "./app";
import { quantity } from "./format";
import type { Cause, Stall, Thread } from "./types";

export type RowContent =
  | { kind: "heading"; title: string; aside: string; process?: number; isOpen?: boolean }
  | { kind: "core"; cpu: number; lane: number }
  | { kind: "thread"; thread: Thread; role: string }
  | { kind: "jobs"; thread: Thread; loop: number }
  | { kind: "markers"; thread: Thread; place: number };
export type Row = RowContent & { from: number; to: number }; // in pixels

const HEIGHTS = { heading: 26, core: 24, thread: 24, jobs: 18, markers: 18 };

// Threads of a live capture keep their order, whatever their load does.
const ranks = new Map<number, number>();

// The causes that the explanation names one by one. They are the first of the list.
export function namedCauses(stall: Stall): Cause[] {
  return stall.causes.slice(0, stall.lines.filter((line) => line.kind !== null).length);
}

class RowList {
  readonly rows: Row[] = [];
  private readonly extras = new Map<number, RowContent[]>();

  constructor(private readonly app: App) {
    const { details, threads } = app.trace;
    const addExtra = (id: number, row: (thread: Thread) => RowContent): void => {
      const thread = threads.get(id);
      if (thread) this.extras.set(id, [...(this.extras.get(id) ?? []), row(thread)]);
    };
    details?.loops.forEach(({ thread: id }, loop) =>
      addExtra(id, (thread) => ({ kind: "jobs", thread, loop })),
    );
    details?.marker_rows.forEach(({ thread: id }, place) =>
      addExtra(id, (thread) => ({ kind: "markers", thread, place })),
    );
  }

  add(content: RowContent): void {
    const from = this.rows[this.rows.length - 1]?.to ?? 0;
    this.rows.push({ ...content, from, to: from + HEIGHTS[content.kind] });
  }

  addThread(id: number, role = "", withExtras = true): void {
    const thread = this.app.trace.threads.get(id);
    if (thread) this.add({ kind: "thread", thread, role });
    if (withExtras) this.extras.get(id)?.forEach((row) => this.add(row));
  }

  addStall(stall: Stall): void {
    const roles = new Map([[stall.thread, "victim"]]);
    const causes = namedCauses(stall);
    for (const cause of causes) {
      for (const { id } of cause.via) if (!roles.has(id)) roles.set(id, "waited for");
      if (cause.by && cause.by.id !== stall.thread) roles.set(cause.by.id, "culprit");
    }
    this.add({ kind: "heading", title: "This stall", aside: "" });
    for (const [id, role] of roles) this.addThread(id, role, id === stall.thread);
    for (const core of this.app.trace.outline.cores) {
      if (causes.some((cause) => cause.cpu === core.cpu)) this.add({ kind: "core", ...core });
    }
  }

  addProcesses(threads: Thread[], areOpen: boolean): void {
    const { state } = this.app;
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
      if (isOpen || members.length === 1) members.forEach((thread) => this.addThread(thread.id));
    }
  }
}

// Returns the threads in the summary's order. Those that the summary lacks are ordered by their estimated
// demand, as are all until it has arrived.
function inOrder(app: App): Thread[] {
  const places = new Map(app.trace.findings?.rows.map((row, place) => [row.id, place]));
  const placeOf = (thread: Thread): number => places.get(thread.id) ?? places.size;
  const threads = [...app.trace.outline.threads].sort(
    (one, other) => placeOf(one) - placeOf(other) || other.estimated_demand - one.estimated_demand,
  );
  if (!app.isLive) return threads;
  for (const { tid } of threads) if (!ranks.has(tid ?? 0)) ranks.set(tid ?? 0, ranks.size);
  return threads.sort((one, other) => (ranks.get(one.tid ?? 0) ?? 0) - (ranks.get(other.tid ?? 0) ?? 0));
}

export const CORES_GROUP = -1;

export function layOut(app: App): Row[] {
  const { state, explained, trace } = app;
  const list = new RowList(app);
  if (explained && !(explained instanceof Error)) list.addStall(explained);
  if (state.pins.length > 0) list.add({ kind: "heading", title: "Pinned", aside: "" });
  state.pins.forEach((id) => list.addThread(id));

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

  const threads = inOrder(app).filter((thread) => app.matches(thread));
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
