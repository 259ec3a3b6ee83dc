// The side of the page: what went wrong, and why.
import type { App } from "./app";
import { type Child, button, fill, make, note } from "./dom";
import { duration, quantity, sentence } from "./format";
import type { Finding, Stall, Stretch } from "./types";

const TITLES: Record<string, string> = {
  contention: "Too few cores",
  throttled: "Throttled",
  io_wait: "Waiting for I/O",
  lost_events: "Lost events",
  gaps: "Missing events",
};

const INKS: Record<string, string> = {
  own_work: "running",
  core_taken: "queued",
  throttled: "queued",
  wakeup_delay: "queued",
  io: "blocked",
};

export function stretchOf({ thread, start, end }: Finding): Stretch | null {
  return thread === null || start === null || end === null ? null : { thread, start, end };
}

export const isSame = (one: Stretch | null, other: Stretch | null): boolean =>
  one !== null && one.thread === other?.thread && one.start === other.start && one.end === other.end;

function card(app: App, finding: Finding, place: number): HTMLElement {
  const stretch = stretchOf(finding);
  const { thread } = finding;
  const title = make(
    "h3",
    {},
    TITLES[finding.kind] ?? sentence(finding.kind.replace(/_/g, " ")),
    stretch && make("span", { class: "amount" }, duration(stretch.end - stretch.start)),
  );
  const element = make("article", { class: "finding" }, title, make("p", {}, finding.text));
  if (thread === null) return element;
  const open = (): void =>
    stretch
      ? app.openStall(stretch)
      : app.set({ pins: [...new Set([thread, ...app.state.pins])], scroll: 0 });
  // Not a button, so that its text can be selected.
  for (const [name, value] of Object.entries({
    role: "button",
    tabindex: "0",
    "data-key": `finding-${place}`,
    "aria-current": String(isSame(stretch, app.state.stall)),
  }))
    element.setAttribute(name, value);
  element.addEventListener("click", () => getSelection()?.isCollapsed !== false && open());
  element.addEventListener("keydown", (event) => (event.key === "Enter" || event.key === " ") && open());
  return element;
}

function explanation(stall: Stall): Child[] {
  const length = stall.end - stall.start;
  const shown = stall.causes.filter(
    (cause, place) => place === 0 || (place < 5 && 100 * cause.duration >= length),
  );
  const rest = shown.reduce((left, cause) => left - cause.duration, length);
  const said = new Set<string>();
  const row = (time: number, kind: string, ...words: Child[]): HTMLElement => {
    const share = make("span", { class: `share ${INKS[kind] ?? "stopped"}` });
    share.style.width = `${(100 * time) / length}%`;
    return make(
      "li",
      {},
      make("span", { class: "amount" }, duration(time), make("span", { class: "track" }, share)),
      make("div", {}, ...words),
    );
  };
  return [
    make("h3", {}, stall.headline),
    make("p", { class: "verdict" }, stall.verdict),
    make(
      "ul",
      { class: "causes" },
      ...shown.map((cause) =>
        row(
          cause.duration,
          cause.kind,
          cause.text,
          ...cause.conditions.filter((text) => !said.has(text) && said.add(text)).map((text) => note(text)),
        ),
      ),
      rest > 0 && row(rest, "", `${quantity(stall.cause_count - shown.length, "smaller cause")}.`),
    ),
    ...stall.notes.map((text) => make("p", {}, text)),
    ...stall.advice.map((text) => make("p", { class: "advice" }, make("strong", {}, "Try: "), text)),
  ];
}

export function makeSidebar(app: App): HTMLElement {
  const why = make("section", { class: "explanation", "aria-label": "Explanation", "aria-live": "polite" });
  const list = make("section", { class: "findings", "aria-label": "Findings" });
  const sidebar = make("aside", {}, why, list);
  app.watch(
    () => [app.state.stall, app.explained],
    () => {
      const { explained } = app;
      why.hidden = app.state.stall === null;
      const close = button(
        { class: "quiet", "aria-label": "Close the explanation" },
        () => app.set({ stall: null }),
        "✕",
      );
      fill(
        why,
        make("h2", {}, "Why", close),
        ...(!explained
          ? [note("Following the chain…")]
          : explained instanceof Error
            ? [note(explained.message)]
            : explanation(explained)),
      );
      if (!why.hidden) sidebar.scrollTop = 0;
    },
  );
  app.watch(
    () => [app.trace.findings, app.trace.details, app.state.stall],
    () => {
      const { findings, outline, details } = app.trace;
      const seen = outline.sees_wakeups ? "wait for a core" : "wait that the trace shows";
      const verdict = outline.sees_wakeups
        ? "Nothing stands out."
        : "The trace does not show every wait for a core, so it cannot rule out a stall.";
      const calm =
        findings?.findings.length === 0 &&
        make(
          "p",
          { class: outline.sees_wakeups ? "calm" : "dim" },
          `${verdict}${findings.worst > 0 ? ` The longest ${seen} was ${duration(findings.worst)}.` : ""}`,
        );
      fill(
        list,
        make("h2", {}, "Findings"),
        findings ? calm : note("Looking for what went wrong…"),
        ...(findings?.findings ?? []).map((finding, place) => card(app, finding, place)),
        ...outline.warnings.map((warning) => note(sentence(warning))),
        details &&
          details.markers_one_in > 1 &&
          note(`One in ${details.markers_one_in} of the short markers is shown.`),
        details &&
          details.markers_left_out > 0 &&
          note(
            `${quantity(details.markers_left_out, "marker has", "markers have")} no lane: a thread has four for spans and eight for counters, and an idle core has none.`,
          ),
      );
    },
  );
  return sidebar;
}
