// The line below the lanes: what the colours and arrows mean, and the buttons that zoom.
import type { App } from "../app";
import { type Child, button, fill, make, swatch } from "../dom";
import { storyOf } from "../story";
import type { Timeline } from "./timeline";

const entry = (sign: Child, words: string): HTMLElement => make("span", {}, sign, words);

function entriesOfStory(app: App): Child[] {
  const story = storyOf(app);
  const arrow = (): HTMLElement => make("span", { class: "alarm" }, "↑ ");
  const isHeldUp = story?.stall?.chains.some(
    ({ by, via }) => via.length > 0 || (by !== null && by !== story.stall?.thread),
  );
  return [
    story?.holds && entry(swatch("marker"), "holds the lock"),
    isHeldUp && entry(arrow(), "points to whom a thread held up"),
    story && story.legs.length > 0 && entry(arrow(), "the work passes on"),
  ];
}

export function makeLegend(app: App, timeline: Timeline): HTMLElement {
  const { sees_wakeups, sees_others, threads } = app.trace.outline;
  const ofStory = make("span", { class: "of-story" });
  app.watch(
    () => [storyOf(app)],
    () => fill(ofStory, ...entriesOfStory(app)),
  );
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
    ofStory,
    make(
      "span",
      { class: "choices" },
      button({ title: "Zoom in (W)", "aria-label": "Zoom in" }, () => app.zoom(0.5), "+"),
      button({ title: "Zoom out (S)", "aria-label": "Zoom out" }, () => app.zoom(2), "−"),
      button({ title: "The whole trace (0)" }, () => app.go({ view: app.fit(app.trace.outline) }), "All"),
    ),
  );
}
