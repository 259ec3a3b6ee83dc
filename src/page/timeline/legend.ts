// The line below the lanes: what the colours and arrows mean, and the buttons that zoom.
import type { App } from "../app";
import { type Child, button, make, swatch } from "../dom";
import type { Timeline } from "./timeline";

const entry = (sign: Child, words: string): HTMLElement => make("span", {}, sign, words);

export function makeLegend(app: App, timeline: Timeline): HTMLElement {
  const { sees_wakeups, sees_others, threads } = app.trace.outline;
  const inks = [
    "running",
    "queued",
    ...(sees_wakeups ? ["waiting", "blocked", "sleeping", "idle"] : []),
    "unknown",
  ];
  return make(
    "div",
    { class: "key" },
    ...inks.map((ink) => entry(swatch(ink), ink === "sleeping" ? "maybe idle" : ink)),
    sees_others && threads.some((thread) => !thread.selected) && entry(swatch("others"), "other programs"),
    make("span", {}, "↓ wake-up  ⇣ migration ", timeline.arrowHint),
    make(
      "span",
      { class: "choices" },
      button({ title: "Zoom in (W)", "aria-label": "Zoom in" }, () => app.zoom(0.5), "+"),
      button({ title: "Zoom out (S)", "aria-label": "Zoom out" }, () => app.zoom(2), "−"),
      button({ title: "The whole trace (0)" }, () => app.go({ view: app.fit(app.trace.outline) }), "All"),
    ),
  );
}
