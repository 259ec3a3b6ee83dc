// The list of what went wrong, at the side of the page.
import type { App } from "./app";
import { type Child, amount, fill, make, note } from "./dom";
import { duration, quantity, sentence } from "./format";
import { details, findings, rangeOf, stalls } from "./questions";
import type { State } from "./state";
import type { Finding, Stalls, ThreadRange } from "./types";

export const isSame = (one: ThreadRange | null, other: ThreadRange | null): boolean =>
  one !== null && one.thread === other?.thread && one.start === other.start && one.end === other.end;

function changeFor(app: App, finding: Finding, place: number): Partial<State> {
  const range = rangeOf(finding);
  const view = range ? app.around(range) : app.fit(app.trace.outline);
  return { focus: { kind: "finding", place }, view, scroll: 0, ...(finding.steps && { tab: "path" }) };
}

export function openFinding(app: App, place: number): void {
  const finding = findings.answer(app)?.findings[place];
  if (finding) app.go(changeFor(app, finding, place));
}

// The page opens on the first finding, or else on the first stall, unless the user has chosen something. Only a
// problem is worth zooming in for.
export function openFirstFinding(app: App): void {
  let isWanted = !app.trace.isLive && app.address === "#";
  app.watch(
    () => [findings.answer(app), stalls.answer(app)],
    () => {
      const [finding, stall] = [findings.answer(app)?.findings[0], stalls.answer(app)?.stalls[0]];
      if (!isWanted || !(finding ?? stall)) return;
      isWanted = false;
      if (app.address !== "#") return;
      if (finding?.severity === "problem") app.set(changeFor(app, finding, 0));
      else if (finding) app.set({ focus: { kind: "finding", place: 0 } });
      else if (stall)
        app.set({ focus: { kind: "stall", thread: stall.thread, start: stall.start, end: stall.end } });
    },
  );
}

// It acts as a button but is no <button>, so that its text can be selected.
function card(
  attributes: Record<string, string>,
  isCurrent: boolean,
  open: () => void,
  ...children: Child[]
): HTMLElement {
  const element = make(
    "article",
    { role: "button", tabindex: "0", "aria-current": String(isCurrent), ...attributes },
    ...children,
  );
  element.addEventListener("click", () => {
    const selection = getSelection();
    if (selection?.isCollapsed !== false || !element.contains(selection.anchorNode)) open();
  });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    open();
  });
  return element;
}

export const headingOf = (finding: Finding): string =>
  finding.severity === "note" ? `Note: ${finding.heading}` : finding.heading;

function findingCard(app: App, finding: Finding, place: number): HTMLElement {
  const { focus } = app.state;
  return card(
    { class: "card finding", "data-severity": finding.severity, "data-key": `finding-${place}` },
    focus?.kind === "finding" && focus.place === place,
    () => openFinding(app, place),
    make("h3", {}, headingOf(finding), finding.duration_ns !== null && amount(duration(finding.duration_ns))),
    make("p", {}, finding.printable_text),
  );
}

function stallCard(app: App, stall: Stalls["stalls"][number], place: number): HTMLElement {
  const { focus } = app.state;
  return card(
    { class: "card stall", "data-severity": "note", "data-key": `stall-${place}` },
    focus?.kind === "stall" && isSame(focus, stall),
    () => app.openStall(stall),
    make("h3", {}, stall.headline),
    make("p", {}, stall.text),
  );
}

function notesOnTrace(app: App): Child[] {
  const { warnings, blind_spots } = app.trace.outline;
  const { markers_one_in = 1, markers_left_out = 0 } = details.answer(app) ?? {};
  return [
    ...[...warnings, ...blind_spots].map((text) => note(sentence(text))),
    markers_one_in > 1 && note(`One in ${markers_one_in} of the short markers is shown.`),
    markers_left_out > 0 &&
      note(
        `${quantity(markers_left_out, "marker has", "markers have")} no lane: a thread has four for spans and eight for counters, and an idle core has none.`,
      ),
  ];
}

export function makeFindings(app: App): HTMLElement {
  const list = make("section", { class: "findings", "aria-label": "Findings" });
  app.watch(
    () => [
      findings.answer(app),
      findings.failure(app),
      stalls.answer(app),
      details.answer(app),
      app.state.focus,
    ],
    () => {
      const answer = findings.answer(app);
      const [all, none] = [answer?.findings ?? [], answer?.no_findings];
      const others = (stalls.answer(app)?.stalls ?? []).filter(
        (stall) => !all.some((finding) => isSame(rangeOf(finding), stall)),
      );
      fill(
        list,
        make("h2", {}, "Findings"),
        !answer && note(findings.failure(app)?.message ?? "Looking for what went wrong…"),
        none && make("p", { class: none.reassuring ? "calm" : "dim" }, none.text),
        ...all.map((finding, place) => findingCard(app, finding, place)),
        ...notesOnTrace(app),
        others.length > 0 && make("h2", {}, "Other stalls"),
        ...others.map((stall, place) => stallCard(app, stall, place)),
      );
    },
  );
  return list;
}
