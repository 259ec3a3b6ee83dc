// Puts the parts of the page together.
import type { App } from "./app";
import { button, fill, make } from "./dom";
import { makeExplanation } from "./explanation";
import { makeFindings } from "./findings";
import { duration, quantity } from "./format";
import { listenToKeys, makeHelp, switchTheme } from "./keys";
import { makePanels } from "./panels/panels";
import { listenToCursorKeys } from "./timeline/cursor";
import { makeLegend } from "./timeline/legend";
import { makeOverview } from "./timeline/overview";
import { Pointer } from "./timeline/pointer";
import { Timeline } from "./timeline/timeline";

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

// Says what could not be loaded. It lies over the page, so that nothing moves under the pointer.
function makeComplaint(app: App): HTMLElement {
  const words = make("span");
  const complaint = make(
    "p",
    { class: "problem", role: "alert" },
    words,
    button({}, () => app.requests.retry(app), "Try again"),
  );
  app.watch(
    () => [app.outage, app.requests.failure(app)],
    () => {
      const failure = app.requests.failure(app);
      const text = app.outage || (failure ? `Could not load ${failure.what}: ${failure.message}` : "");
      complaint.hidden = text === "";
      fill(words, text);
    },
  );
  return complaint;
}

function makeSidebar(app: App): HTMLElement {
  const sidebar = make("aside", {}, makeExplanation(app), makeFindings(app));
  app.watch(
    () => [app.state.focus],
    () => (sidebar.scrollTop = 0),
  );
  return sidebar;
}

export function buildPage(app: App, notice: string, liveButton: HTMLElement): void {
  const search = make("input", {
    type: "search",
    placeholder: "Search  /",
    "aria-label": "Search threads and functions",
  });
  const help = makeHelp();
  const timeline = new Timeline(app);
  fill(
    document.body,
    makeHeader(app, search, help, liveButton),
    makeComplaint(app),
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
        makeLegend(app, timeline),
        makePanels(app),
      ),
    ),
    help,
  );
  listenToCursorKeys(app, timeline);
  // A script can tell by this when the page has all that it asked for.
  app.watch(
    () => [app.trace.hasPicture && !app.requests.isBusy(app)],
    () => document.body.setAttribute("data-busy", String(!app.trace.hasPicture || app.requests.isBusy(app))),
  );
  listenToKeys(app, timeline, new Pointer(app, timeline), search, help);
}
