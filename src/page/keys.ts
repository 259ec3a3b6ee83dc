import type { App } from "./app";
import { button, make } from "./dom";
import { isSame, rangeOf } from "./findings";
import type { Pointer } from "./pointer";
import { TABS } from "./state";
import type { Timeline } from "./timeline";

const HELP = [
  ["W  S", "Zoom in and out; so does the wheel"],
  ["A  D  ←  →", "Pan; so do Shift with the wheel, and Shift with a drag"],
  ["J  K", "Scroll the lanes; so does the wheel over their names"],
  ["0", "Show the whole trace"],
  ["N", "Go to the next finding"],
  ["Drag", "Select a range, for its summary and flame graph"],
  ["R", "Select what is on the screen"],
  ["Click", "On a wait or a job: why. On a name: pin it"],
  ["/", "Search threads and functions"],
  ["1 to 4", "Threads, frames, queue latency, flame graph"],
  ["F", "Follow a live capture, or hold it"],
  ["T", "Light or dark"],
  ["Esc", "Clear the search, the range, the stall"],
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
  const stalls = (app.trace.findings?.findings ?? []).flatMap((finding) => rangeOf(finding) ?? []);
  const next = stalls[(stalls.findIndex((stall) => isSame(stall, app.state.stall)) + 1) % stalls.length];
  if (next) app.openStall(next);
}

export function listenToKeys(
  app: App,
  timeline: Timeline,
  pointer: Pointer,
  search: HTMLInputElement,
  help: HTMLDialogElement,
): void {
  const actions: Record<string, () => void> = {
    w: () => app.zoom(0.7, pointer.time),
    s: () => app.zoom(1 / 0.7, pointer.time),
    a: () => app.pan(-0.15),
    d: () => app.pan(0.15),
    arrowleft: () => app.pan(-0.15),
    arrowright: () => app.pan(0.15),
    j: () => timeline.element.scrollBy(0, 72),
    k: () => timeline.element.scrollBy(0, -72),
    0: () => app.set({ view: app.fit(app.trace.outline) }),
    n: () => nextFinding(app),
    r: () => app.set({ range: app.state.view }),
    t: () => switchTheme(app),
    f: () => {
      app.follows = app.isLive && !app.follows;
      app.notify();
    },
    "/": () => search.focus(),
    "?": () => help.showModal(),
    escape: () =>
      app.set(app.state.search ? { search: "" } : app.state.range ? { range: null } : { stall: null }),
    ...Object.fromEntries(TABS.map((tab, place) => [place + 1, () => app.set({ tab })])),
  };
  addEventListener("keydown", (event) => {
    if (
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      help.open ||
      event.target instanceof HTMLSelectElement
    )
      return;
    if (event.target === search) {
      if (event.key !== "Escape" && event.key !== "Enter") return;
      timeline.element.focus();
    }
    const action = actions[event.key.toLowerCase()];
    if (action) event.preventDefault();
    action?.();
  });
}
