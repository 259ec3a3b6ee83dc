// The words for the focus, at the side of the page.
import type { App } from "./app";
import { type Child, amount, button, dim, fill, make, note, shares } from "./dom";
import { headingOf } from "./findings";
import { duration, label, listOf, sentence } from "./format";
import { chosenFinding, chosenStall, explainedStall, explanation, flows, object } from "./questions";
import { chosenFlow } from "./story";
import type { Evidence, ObjectHistory, Stack, Stall } from "./types";

const INKS: Record<string, string> = {
  own_work: "running",
  core_taken: "queued",
  throttled: "queued",
  wakeup_delay: "queued",
  io: "blocked",
  spin: "running",
  slow_core: "running",
  deadlock: "blocked",
};
const FRAMES_AT_FIRST = 5;
const MOST_PARTIES = 16;

// Lays out the lines of `explain` by their roles. A condition belongs to the cause before it.
function linesOf(stall: Stall): HTMLElement {
  const causes = make("ul", { class: "causes" });
  let lastCause: HTMLElement | undefined;
  const lines = stall.lines.map((line) => {
    switch (line.role) {
      case "headline":
        return make("h3", {}, line.text);
      case "verdict":
        return make("p", { class: "verdict" }, line.text);
      case "cause": {
        const time = line.duration_ns ?? 0;
        const share = shares(stall.duration_ns, [[INKS[line.kind ?? ""] ?? "waiting", time]]);
        lastCause = make("div", {}, line.text);
        causes.append(make("li", {}, make("div", {}, amount(duration(time)), share), lastCause));
        return causes.childElementCount === 1 && causes;
      }
      case "condition":
        lastCause?.append(note(line.text));
        return null;
      case "advice":
        return make("p", { class: "advice" }, make("strong", {}, "Try: "), line.text);
      default:
        return make("p", {}, line.text);
    }
  });
  return make("div", { class: "lines" }, ...lines);
}

// It starts with the program's innermost function, and the one that this called.
function stackOf({ title, frames }: Stack): HTMLElement {
  const listed = (some: Stack["frames"]): HTMLElement =>
    make("ol", {}, ...some.map(({ text, own }) => make("li", own ? {} : { class: "dim" }, text)));
  const first = Math.max(frames.findIndex(({ own }) => own) - 1, 0);
  const chief = frames.slice(first, first + FRAMES_AT_FIRST);
  const all = make("details", {}, make("summary", {}, `All ${frames.length} functions`), listed(frames));
  return make(
    "div",
    { class: "stack" },
    make("p", {}, title),
    listed(chief),
    chief.length < frames.length && all,
  );
}

function evidenceOf(app: App, { chosen_object: chosen, stacks }: Evidence): Child[] {
  const words = chosen?.is_lock ? "who held it, and who waited" : "who waited";
  return [
    chosen &&
      button(
        { class: "object", "data-key": "object" },
        () => app.open({ kind: "object", site: chosen.site }),
        make("strong", {}, chosen.text),
        dim(`: ${words}`),
      ),
    ...stacks.map(stackOf),
  ];
}

function partiesOf(app: App, { chosen_object, parties, notes }: ObjectHistory): Child[] {
  const most = parties.reduce((time, party) => Math.max(time, party.held_ns + party.waited_ns), 0);
  const rows = parties.slice(0, MOST_PARTIES).map(({ thread, held_ns, waited_ns }) =>
    make(
      "li",
      {},
      `${label(app.trace.threads.get(thread))} `,
      dim(
        listOf([
          held_ns > 0 && `held it ${duration(held_ns)}`,
          waited_ns > 0 && `waited ${duration(waited_ns)}`,
        ]),
      ),
      shares(most, [
        ["marker", held_ns],
        ["waiting", waited_ns],
      ]),
    ),
  );
  return [
    make("h3", {}, chosen_object.text.startsWith("/") ? chosen_object.text : sentence(chosen_object.text)),
    make("ul", { class: "parties" }, ...rows),
    parties.length > rows.length && note(`And ${parties.length - rows.length} more threads.`),
    ...notes.map((text) => note(text)),
  ];
}

function contentsOf(app: App): Child[] {
  const [finding, stall, history, flow] = [
    chosenFinding(app),
    explainedStall(app),
    object.answer(app),
    chosenFlow(app),
  ];
  if (app.state.focus?.kind === "object")
    return history
      ? partiesOf(app, history)
      : [note(object.failure(app)?.message ?? "Following the object…")];
  if (app.state.focus?.kind === "flow")
    return flow
      ? [make("h3", {}, flow.text), make("p", {}, flow.cause)]
      : [note(flows.failure(app)?.message ?? "Following the flows…")];
  const evidence = finding ?? stall;
  const lines = stall
    ? linesOf(stall)
    : chosenStall(app) && note(explanation.failure(app)?.message ?? "Following the chain…");
  const rest = evidence ? evidenceOf(app, evidence) : [];
  if (!finding) return [lines, ...rest];
  return [
    make("h3", {}, headingOf(finding)),
    make("p", { class: "sentence" }, finding.printable_text),
    ...rest,
    lines,
  ];
}

export function makeExplanation(app: App): HTMLElement {
  const why = make("section", { class: "explanation", "aria-label": "Explanation", "aria-live": "polite" });
  const close = button(
    { class: "quiet", "aria-label": "Close the explanation", "data-key": "close" },
    () => app.go({ focus: null }),
    "✕",
  );
  const heading = make("h2", {}, "Why", close);
  app.watch(
    () => [
      app.state.focus,
      chosenFinding(app),
      explainedStall(app),
      object.answer(app),
      chosenFlow(app),
      ...[explanation, object, flows].map((question) => question.failure(app)),
    ],
    () => {
      const contents = contentsOf(app);
      why.hidden = !contents.some(Boolean);
      fill(why, heading, ...contents);
    },
  );
  return why;
}
