// The flame graph of the trace or the range, beside its heaviest functions.
import type { App } from "../app";
import type { FlameKind } from "../backend";
import { type Child, amount, fill, make, note } from "../dom";
import { duration, percent, quantity } from "../format";
import { flame, flameKind, hasStacks } from "../questions";
import type { Profile } from "../types";
import { treeOf } from "./call_tree";
import { FlameGraph, colourOfFunction } from "./flame_graph";
import { choice, makeBar, makeScope, scrolling, showAnswer } from "./panel";

export const MOST_FUNCTIONS = 20;
export const FLAME_NAMES: Record<FlameKind, string> = { on: "On the CPU", off: "Off the CPU" };

export const functionEntry = (figure: string, name: string): HTMLElement =>
  make("div", { class: "entry", title: name }, amount(figure), make("span", {}, name));

function lackOfStacks({ trace: { outline } }: App): string {
  return outline.has_stacks
    ? `This trace has no stacks of waits. ${outline.wait_stacks_advice}`
    : "This trace has no stacks. Record them with: schedwhy record -g";
}

export function makeFlame(app: App): HTMLElement[] {
  const graph = new FlameGraph(app, colourOfFunction);
  const [picture, list] = [scrolling("flame", graph.surface.canvas), scrolling("beside outliers")];
  const [choices, body] = [make("span", { class: "choices" }), make("div", { class: "split" })];
  const isKnown = (): boolean => hasStacks(app.trace.outline, flameKind(app));
  app.watch(
    () => [flameKind(app), isKnown()],
    () => {
      const kinds: FlameKind[] = app.trace.outline.has_stacks ? ["on", "off"] : ["off"];
      fill(
        choices,
        ...kinds.map((kind) =>
          choice(FLAME_NAMES[kind], kind === flameKind(app), () => app.set({ flame: kind })),
        ),
      );
      if (isKnown()) return;
      fill(body, note(lackOfStacks(app)));
      body.setAttribute("aria-busy", "false");
    },
  );
  const render = (profile: Profile): Child[] => {
    if (profile.stacks.length === 0) return [note("No stack lies in this range.")];
    const [root, innermost] = treeOf({ profile, scale: 1 }, null, flameKind(app) === "off");
    const weigh = profile.weighs_time ? duration : (weight: number): string => quantity(weight, "event");
    graph.show(root, ({ weight }) => `${weigh(weight)}, ${percent(weight, root.weight)}`);
    const heaviest = innermost.sort((one, other) => other.weight - one.weight).slice(0, MOST_FUNCTIONS);
    fill(
      list,
      make("h3", {}, `Innermost, of ${profile.approximate ? "about " : ""}${weigh(root.weight)}`),
      ...heaviest.map(({ name, weight }) => functionEntry(percent(weight, root.weight), name)),
    );
    return [picture, list];
  };
  return [
    makeBar(choices, makeScope(app)),
    showAnswer(app, body, { tab: "flame", question: flame, isOn: isKnown, render }),
  ];
}
