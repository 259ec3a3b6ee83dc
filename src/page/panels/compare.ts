// What changed from the baseline (A) to this trace (B): the answer of `diff`, and a differential flame graph.
import type { App } from "../app";
import { type Child, fill, make, note, swatch } from "../dom";
import { count, sentence } from "../format";
import { comparison, flameAfter, flameBefore, hasStacks } from "../questions";
import type { Comparison, Profile } from "../types";
import { type Call, totalsOf, treeOf } from "./call_tree";
import { FLAME_NAMES, MOST_FUNCTIONS, functionEntry } from "./flame";
import { FlameGraph, colourOfChange } from "./flame_graph";
import { choice, makeBar, notesOf, scrolling, showAnswer } from "./panel";
import { type Column, Table } from "./table";

function changesOf(
  table: Table<string[]>,
  { text, texts, notes, findings, headings, threads }: Comparison,
): HTMLElement {
  const columns = headings.map(
    (heading, place): Column<string[]> => ({
      key: heading,
      heading: sentence(heading.toLowerCase()),
      ...(place === 0 && { kind: "text" }),
      cell: (row) => row[place],
    }),
  );
  return make(
    "div",
    { class: "prose" },
    make("h3", {}, text),
    ...findings.map((one) =>
      make("p", { class: "card", "data-change": one.change, "data-severity": one.severity }, one.text),
    ),
    ...texts.map((words) => make("p", {}, words)),
    ...notesOf(notes),
    ...table.render(columns, threads, null),
  );
}

function makeDifferentialFlame(app: App): (after: Profile) => Child[] {
  const graph = new FlameGraph(app, colourOfChange);
  const [picture, list] = [scrolling("flame", graph.surface.canvas), scrolling("beside outliers")];
  return (after) => {
    const { from, to, baseline } = app.trace.outline;
    const before = flameBefore.answer(app);
    if (!before || !baseline) return [note(flameBefore.failure(app)?.message ?? "Adding up…")];
    if (before.weighs_time !== after.weighs_time)
      return [note("One run sampled time and the other events, so their stacks cannot be compared.")];
    // As in `diff`, each run's figures are scaled to its length.
    const [root] = treeOf(
      { profile: after, scale: 1 / (to - from) },
      { profile: before, scale: 1 / baseline.duration_ns },
      app.state.compared === "off",
    );
    const show = (rate: number): string =>
      after.weighs_time ? `${(100 * rate).toFixed(1)}%` : `${count(rate * 1e9)}/s`;
    const change = (call: Call): number => call.weight - call.before;
    graph.show(root, (call) => `${show(call.before)} in A, ${show(call.weight)} in B`);
    const own = new Set([before, after].flatMap(({ names, own }) => own.map((name) => names[name] ?? "")));
    const largest = totalsOf(root, own)
      .sort((one, other) => Math.abs(change(other)) - Math.abs(change(one)))
      .slice(0, MOST_FUNCTIONS);
    fill(
      list,
      make("h3", {}, "The largest changes, with callees"),
      ...largest.map((call) =>
        functionEntry(`${change(call) < 0 ? "−" : "+"}${show(Math.abs(change(call)))}`, call.name),
      ),
    );
    return [picture, list];
  };
}

export function makeComparison(app: App): HTMLElement[] {
  const table = new Table<string[]>(() => app.notify());
  const [choices, changes, stacks] = [
    make("span", { class: "choices" }),
    scrolling("changes"),
    make("div", { class: "split" }),
  ];
  const legend = make(
    "span",
    { class: "dim" },
    swatch("grew"),
    "more in B ",
    swatch("shrank"),
    "less in B. A call is as wide as both runs together. 100% is one thread all the time.",
  );
  const kinds = (): ("on" | "off")[] =>
    (["on", "off"] as const).filter(
      (kind) => hasStacks(app.trace.outline, kind) && hasStacks(app.trace.outline.baseline, kind),
    );
  const showsStacks = (): boolean => kinds().some((kind) => kind === app.state.compared);
  app.watch(
    () => [app.state.compared, kinds().join()],
    () => {
      [changes.hidden, stacks.hidden, legend.hidden] = [showsStacks(), !showsStacks(), !showsStacks()];
      fill(
        choices,
        choice("Changes", !showsStacks(), () => app.set({ compared: null })),
        ...kinds().map((kind) =>
          choice(FLAME_NAMES[kind], kind === app.state.compared, () => app.set({ compared: kind })),
        ),
      );
    },
  );
  showAnswer(app, changes, {
    tab: "compare",
    question: comparison,
    inputs: () => [table.size],
    render: (answer) => [changesOf(table, answer)],
  });
  showAnswer(app, stacks, {
    tab: "compare",
    question: flameAfter,
    inputs: () => [flameBefore.answer(app), flameBefore.failure(app)],
    render: makeDifferentialFlame(app),
  });
  return [makeBar(choices, legend), changes, stacks];
}
