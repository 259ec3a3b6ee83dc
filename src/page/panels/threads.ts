// Where each thread's time went, in the whole trace or in the range.
import type { App } from "../app";
import { type Child, button, note, shares } from "../dom";
import { count, duration, percent } from "../format";
import { findings, summary } from "../questions";
import { foundThreads } from "../search";
import type { Thread, ThreadRow } from "../types";
import { makeBar, makeScope, scrolling, showAnswer } from "./panel";
import { type Column, Table } from "./table";

type Entry = ThreadRow & { thread: Thread };
type Figure = (entry: Entry) => number | null;

function figure(
  key: string,
  heading: string,
  value: Figure,
  show: (value: number, entry: Entry) => string,
): Column<Entry> {
  const cell = (entry: Entry): string => {
    const known = value(entry);
    return known === null ? "?" : known === 0 && show !== count ? "-" : show(known, entry);
  };
  return { key, heading, value, cell };
}

function share(key: string, heading: string, time: Figure): Column<Entry> {
  const value = (entry: Entry): number | null =>
    time(entry) === null ? null : (time(entry) ?? 0) / entry.lifetime_ns;
  return { ...figure(key, heading, time, (known, entry) => percent(known, entry.lifetime_ns)), value };
}

// As in `summary`, it is all time asleep or blocked that is not idle.
const waiting: Figure = ({ sleeping_ns, idle_ns, blocked_ns }) =>
  sleeping_ns === null || idle_ns === null ? null : sleeping_ns - idle_ns + (blocked_ns ?? 0);

const stateBar = (entry: Entry): HTMLElement =>
  shares(entry.lifetime_ns, [
    ["running", entry.running_ns ?? 0],
    ["queued", entry.queued_ns ?? 0],
    ["waiting", waiting(entry) ?? 0],
    ["unknown", entry.unknown_ns],
  ]);

function pinOf(app: App, { id, thread }: Entry): HTMLElement {
  const isPinned = app.state.pins.includes(id);
  const attributes = {
    class: "quiet pin",
    "aria-pressed": String(isPinned),
    "aria-label": `Pin ${thread.name}`,
    title: "Pin to the bottom of the timeline",
    "data-key": `pin-${id}`,
  };
  return button(attributes, () => app.toggle("pins", id), isPinned ? "★" : "☆");
}

const columnsOf = (app: App): Column<Entry>[] => [
  { key: "pin", heading: "", cell: (entry) => pinOf(app, entry) },
  {
    key: "name",
    heading: "Thread",
    kind: "text",
    value: ({ thread }) => thread.name,
    cell: ({ thread }) => thread.name,
  },
  figure(
    "tid",
    "Tid",
    ({ thread }) => thread.tid,
    (tid) => String(tid),
  ),
  figure("lifetime_ns", "Lifetime", (entry) => entry.lifetime_ns, duration),
  share("running_ns", "Running", (entry) => entry.running_ns),
  share("queued_ns", "Queued", (entry) => entry.queued_ns),
  share("waiting_ns", "Waiting", waiting),
  share("idle_ns", "Idle", (entry) => entry.idle_ns),
  share("unknown_ns", "Unknown", (entry) => entry.unknown_ns),
  figure("queued_max_ns", "Worst queue", (entry) => entry.queued_max_ns, duration),
  figure("migrations", "Migrations", (entry) => entry.migrations, count),
  { key: "states", heading: "", kind: "wide", cell: stateBar },
];

export function makeThreads(app: App): HTMLElement[] {
  const table = new Table<Entry>(() => app.notify());
  const render = ({ rows, approximate }: { rows: ThreadRow[]; approximate?: boolean }): Child[] => {
    const found = foundThreads(app);
    const entries = rows.flatMap((row) => {
      const thread = app.trace.threads.get(row.id);
      return thread && found?.has(row.id) !== false ? [{ ...row, thread }] : [];
    });
    if (entries.length === 0) return [note("No thread here matches.")];
    return [
      approximate && note("Approximate: this file has less detail in a part of that range."),
      ...table.render(columnsOf(app), entries, { sort: app.state.sort, choose: (sort) => app.set({ sort }) }),
    ];
  };
  const inputs = (): unknown[] => [app.state.sort, app.state.search, app.state.pins, table.size];
  const body = scrolling("threads");
  showAnswer(app, body, { tab: "threads", question: findings, isOn: () => !app.state.range, inputs, render });
  showAnswer(app, body, {
    tab: "threads",
    question: summary,
    isOn: () => Boolean(app.state.range),
    inputs,
    render,
  });
  return [makeBar(makeScope(app)), body];
}
