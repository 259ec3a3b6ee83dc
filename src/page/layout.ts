// Puts the parts of the page together.
import type { App } from "./app";
import { button, fill, make, swatch } from "./dom";
import { makeSidebar } from "./findings";
import { makeFlame } from "./flame";
import { duration, quantity } from "./format";
import { makeFrames } from "./frames";
import { listenToKeys, makeHelp, switchTheme } from "./keys";
import { makeLatency } from "./latency";
import { makeOverview } from "./overview";
import { Pointer } from "./pointer";
import { TABS } from "./state";
import { makeThreadTable } from "./table";
import { Timeline } from "./timeline";

export const makeBrand = (): HTMLElement =>
  make("span", { class: "brand" }, make("span", { class: "logo" }), "schedwhy");

function makeHeader(
  app: App,
  search: HTMLInputElement,
  help: HTMLDialogElement,
  liveButton: HTMLElement,
): HTMLElement {
  const title = make("h1");
  const facts = make("span", { class: "facts dim" });
  app.watch(
    () => [app.trace],
    () => {
      const { outline } = app.trace;
      document.title = `${outline.title} · schedwhy`;
      fill(title, outline.title);
      fill(
        facts,
        [
          `${duration(outline.to - outline.from)} on ${quantity(outline.cores.length, "core")}`,
          `${quantity(outline.switches, "switch", "switches")}, ${outline.losses}`,
          outline.source,
          outline.host,
        ]
          .filter(Boolean)
          .join(" · "),
      );
    },
  );
  search.addEventListener("input", () => app.set({ search: search.value, scroll: 0 }));
  app.watch(
    () => [app.state.search],
    () => (search.value = app.state.search),
  );
  return make(
    "header",
    {},
    makeBrand(),
    title,
    facts,
    liveButton,
    search,
    button({ title: "Light or dark (T)", "aria-label": "Light or dark" }, () => switchTheme(app), "◐"),
    button({ title: "Keys (?)", "aria-label": "Keys" }, () => help.showModal(), "?"),
  );
}

function makeKey(app: App, arrowHint: HTMLElement): HTMLElement {
  const { sees_wakeups, sees_others } = app.trace.outline;
  const entries = [
    ["running", "running"],
    ["queued", "queued"],
    ["sleeping", sees_wakeups ? "sleeping, idle" : ""],
    ["blocked", sees_wakeups ? "blocked" : ""],
    ["unknown", "unknown"],
    [
      "others",
      sees_others && app.trace.outline.threads.some((thread) => !thread.selected) ? "other programs" : "",
    ],
  ];
  return make(
    "div",
    { class: "key" },
    ...entries.map(([ink = "", words]) => words && make("span", {}, swatch(ink), words)),
    make("span", {}, "↓ wake-up"),
    make("span", {}, "⇣ migration"),
    arrowHint,
    make(
      "span",
      { class: "choices" },
      button({ title: "Zoom in (W)", "aria-label": "Zoom in" }, () => app.zoom(0.5), "+"),
      button({ title: "Zoom out (S)", "aria-label": "Zoom out" }, () => app.zoom(2), "−"),
      button({ title: "The whole trace (0)" }, () => app.set({ view: app.fit(app.trace.outline) }), "All"),
    ),
  );
}

function makePanels(app: App): HTMLElement {
  const names = { threads: "Threads", frames: "Frames", latency: "Queue latency", flame: "Flame graph" };
  const tabs = TABS.map((tab) => button({ role: "tab" }, () => app.set({ tab }), names[tab]));
  const panels = make("section", { class: "panels" }, make("nav", { role: "tablist" }, ...tabs));
  const contents: HTMLElement[] = [];
  const show = (): void =>
    TABS.forEach((tab, place) => {
      tabs[place]?.setAttribute("aria-selected", String(tab === app.state.tab));
      contents[place]?.toggleAttribute("hidden", tab !== app.state.tab);
    });
  // This is registered before the panels' watchers, since a panel must be visible to measure its size.
  app.watch(() => [app.state.tab], show);
  contents.push(makeThreadTable(app), makeFrames(app), makeLatency(app), makeFlame(app));
  for (const content of contents) content.setAttribute("role", "tabpanel");
  panels.append(...contents);
  show();
  return panels;
}

export function buildPage(app: App, notice: string, liveButton: HTMLElement): void {
  const search = make("input", {
    type: "search",
    placeholder: "Search  /",
    "aria-label": "Search threads and functions",
  });
  const help = makeHelp();
  const arrowHint = make("span", { class: "dim" }, "(zoom in)");
  const timeline = new Timeline(app, arrowHint);
  const problem = make("p", { class: "problem", role: "alert" });
  app.watch(
    () => [app.problem],
    () => {
      problem.hidden = app.problem === "";
      fill(problem, app.problem);
    },
  );
  fill(
    document.body,
    makeHeader(app, search, help, liveButton),
    problem,
    notice && make("p", { class: "notice" }, notice),
    make(
      "div",
      { class: "columns" },
      makeSidebar(app),
      make(
        "main",
        {},
        makeOverview(app, timeline),
        timeline.element,
        makeKey(app, arrowHint),
        makePanels(app),
      ),
    ),
    help,
  );
  listenToKeys(app, timeline, new Pointer(app, timeline), search, help);
}
