// The table of `waits`. A row leads to its longest wait, and to the history of its object.
import type { App } from "../app";
import { type Child, button, dim, make, note } from "../dom";
import { count, duration } from "../format";
import { waits } from "../questions";
import type { WaitRow } from "../types";
import { makeBar, makeScope, notesOf, scrolling, showAnswer } from "./panel";
import { type Column, Table } from "./table";

const idleWord = ({ idle }: WaitRow): string => (idle === null ? "maybe" : idle ? "yes" : "no");

function objectButton(app: App, { chosen_object: chosen, start }: WaitRow): Child {
  if (!chosen) return null;
  const attributes = { title: `Show ${chosen.text} over time`, "data-key": `object-${chosen.site}-${start}` };
  return button(
    attributes,
    () => app.open({ kind: "object", site: chosen.site }),
    chosen.is_lock ? "Holders" : "Waiters",
  );
}

function longestButton(app: App, row: WaitRow): HTMLElement {
  const attributes = {
    class: "quiet link",
    title: "Go to this wait",
    "data-key": `wait-${row.thread}-${row.start}`,
  };
  return button(attributes, () => app.openStall(row), duration(row.end - row.start));
}

const columnsOf = (app: App): Column<WaitRow>[] => [
  { key: "time", heading: "Time", value: (row) => row.duration_ns, cell: (row) => duration(row.duration_ns) },
  { key: "count", heading: "Count", value: (row) => row.count, cell: (row) => count(row.count) },
  {
    key: "longest",
    heading: "Longest",
    value: (row) => row.end - row.start,
    cell: (row) => longestButton(app, row),
  },
  {
    key: "idle",
    heading: "Idle",
    kind: "text",
    value: ({ idle }) => (idle === null ? 1 : 2 * Number(idle)),
    cell: idleWord,
  },
  {
    key: "what",
    heading: "On what, where, and who",
    kind: "wide",
    value: (row) => row.what,
    cell: (row) => make("div", row.idle ? { class: "dim" } : {}, make("div", {}, row.what), dim(row.who)),
  },
  { key: "object", heading: "", cell: (row) => objectButton(app, row) },
];

export function makeWaits(app: App): HTMLElement[] {
  const table = new Table<WaitRow>(() => app.notify());
  const body = showAnswer(app, scrolling("waits"), {
    tab: "waits",
    question: waits,
    inputs: () => [app.state.waitSort, table.size],
    render: ({ text, notes, rows }) => {
      const sorting = { sort: app.state.waitSort, choose: (waitSort: string): void => app.set({ waitSort }) };
      return [
        note(text),
        ...(rows.length > 0 ? table.render(columnsOf(app), rows, sorting) : []),
        ...notesOf(notes),
      ];
    },
  });
  return [makeBar(makeScope(app)), body];
}
