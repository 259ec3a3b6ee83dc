import type { App } from "./app";
import { button, make } from "./dom";
import { openFinding } from "./findings";
import { tabsOf } from "./panels/panels";
import { findings } from "./questions";
import type { Pointer } from "./timeline/pointer";
import type { Timeline } from "./timeline/timeline";

const HELP = [
  ["W  S", "Zoom in and out; so do the wheel and a pinch"],
  ["A  D  ←  →", "Pan; so do Shift with the wheel, and Shift with a drag"],
  ["J  K", "Scroll the lanes; so does the wheel over their names"],
  ["↑  ↓", "In the timeline: pick a lane"],
  [",  .", "In that lane: pick the wait or job before, or after"],
  ["Enter  Space  Click", "On a wait or a job: why. On a name: pin it, or fold it"],
  ["0", "Show the whole trace"],
  ["N", "Go to the next finding; the browser's Back returns"],
  ["Drag", "Select a range, for the panels"],
  ["R", "Select what is on the screen"],
  ["/", "Search: a name, a pattern, a tid or a pid"],
  ["1 to 9", "The panels"],
  ["F", "Follow a live capture, or hold it"],
  ["T", "Light or dark"],
  ["Esc", "Clear the search, the range, the explanation"],
  ["?", "These keys"],
];

export function makeHelp(): HTMLDialogElement {
  const dialog: HTMLDialogElement = make(
    "dialog",
    { "aria-label": "Keys" },
    make(
      "h2",
      {},
      "Keys",
      button({ class: "quiet", "aria-label": "Close" }, () => dialog.close(), "✕"),
    ),
    make(
      "dl",
      {},
      ...HELP.flatMap(([keys = "", meaning = ""]) => [
        make("dt", {}, ...keys.split("  ").map((key) => make("kbd", {}, key))),
        make("dd", {}, meaning),
      ]),
    ),
  );
  return dialog;
}

export function switchTheme(app: App): void {
  const root = document.documentElement;
  root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
  app.set({});
}

function nextFinding(app: App): void {
  const { focus } = app.state;
  const next = focus?.kind === "finding" ? focus.place + 1 : 0;
  openFinding(app, next % (findings.answer(app)?.findings.length ?? 1));
}

export function listenToKeys(
  app: App,
  timeline: Timeline,
  pointer: Pointer,
  search: HTMLInputElement,
  help: HTMLDialogElement,
): void {
  const showTab = (place: number): void => app.set({ tab: tabsOf(app)[place] ?? app.state.tab });
  const actions: Record<string, () => void> = {
    w: () => app.zoom(0.7, pointer.time),
    s: () => app.zoom(1 / 0.7, pointer.time),
    a: () => app.pan(-0.15),
    d: () => app.pan(0.15),
    arrowleft: () => app.pan(-0.15),
    arrowright: () => app.pan(0.15),
    j: () => timeline.element.scrollBy(0, 72),
    k: () => timeline.element.scrollBy(0, -72),
    0: () => app.go({ view: app.fit(app.trace.outline) }),
    n: () => nextFinding(app),
    r: () => app.set({ range: app.state.view }),
    t: () => switchTheme(app),
    f: () => app.followOrHold(),
    " ": () => app.followOrHold(),
    "/": () => search.focus(),
    "?": () => help.showModal(),
    escape: () =>
      app.set(app.state.search ? { search: "" } : app.state.range ? { range: null } : { focus: null }),
    ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map((digit) => [digit, () => showTab(digit - 1)])),
  };
  addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || help.open) return;
    if (target instanceof HTMLSelectElement) return;
    if (key === " " && target instanceof Element && target.matches("button, summary")) return;
    if (target === search) {
      if (key !== "Escape" && key !== "Enter") return;
      timeline.element.focus();
    }
    const action = actions[key.toLowerCase()];
    if (action) event.preventDefault();
    action?.();
  });
}
