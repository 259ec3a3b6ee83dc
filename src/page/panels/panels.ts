// The lower part of the page: the tabs, and the handle that resizes them.
import type { App } from "../app";
import { button, make } from "../dom";
import { findings } from "../questions";
import { TABS, type Tab } from "../state";
import { makeComparison } from "./compare";
import { makeFlame } from "./flame";
import { makeFlows } from "./flows";
import { makeGraph } from "./graph";
import { makeJobs } from "./jobs";
import { makeLatency } from "./latency";
import { makePath } from "./path";
import { makeThreads } from "./threads";
import { makeWaits } from "./waits";

const PANELS: Record<Tab, [name: string, make: (app: App) => HTMLElement[]]> = {
  threads: ["Threads", makeThreads],
  frames: ["Jobs", makeJobs],
  latency: ["Queue latency", makeLatency],
  flame: ["Flame graph", makeFlame],
  waits: ["Waits", makeWaits],
  graph: ["Who waits", makeGraph],
  flows: ["Flows", makeFlows],
  path: ["Critical path", makePath],
  compare: ["Compare", makeComparison],
};

// In pixels.
const LEAST_HEIGHT = 34;
const ROOM_ABOVE = 280;
const KEY_STEP = 40;

// Those that apply to this trace.
export function tabsOf(app: App): Tab[] {
  const hasPath = findings.answer(app)?.findings.some(({ steps }) => steps);
  return TABS.filter(
    (tab) =>
      tab === app.state.tab || (tab === "path" ? hasPath : tab !== "compare" || app.trace.outline.baseline),
  );
}

function makeHandle(app: App, panels: HTMLElement): HTMLElement {
  const handle = make("div", {
    class: "handle",
    role: "separator",
    tabindex: "0",
    "aria-label": "The height of the panels",
  });
  const resize = (height: number): void =>
    app.set({ panelHeight: Math.max(Math.min(height, innerHeight - ROOM_ABOVE), LEAST_HEIGHT) });
  let floor = 0;
  handle.addEventListener("pointerdown", (event) => {
    handle.setPointerCapture(event.pointerId);
    floor = event.clientY + panels.offsetHeight;
  });
  handle.addEventListener(
    "pointermove",
    (event) => handle.hasPointerCapture(event.pointerId) && resize(floor - event.clientY),
  );
  handle.addEventListener("dblclick", () => app.set({ panelHeight: 0 }));
  handle.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    event.preventDefault();
    resize(panels.offsetHeight + (event.key === "ArrowUp" ? KEY_STEP : -KEY_STEP));
  });
  app.watch(
    () => [app.state.panelHeight],
    () => {
      const { panelHeight } = app.state;
      panels.style.setProperty(
        "--height",
        panelHeight > 0 ? `min(${panelHeight}px, 100vh - ${ROOM_ABOVE}px)` : null,
      );
    },
  );
  return handle;
}

export function makePanels(app: App): HTMLElement {
  const parts = TABS.map((tab) => ({
    tab,
    head: button({ role: "tab" }, () => app.set({ tab }), PANELS[tab][0]),
    body: make("div", { role: "tabpanel", "aria-label": PANELS[tab][0] }),
  }));
  // This is registered before the panels' watchers, since a panel must be visible to measure its size.
  app.watch(
    () => [app.state.tab, findings.answer(app)],
    () => {
      const shown = tabsOf(app);
      for (const { tab, head, body } of parts) {
        head.hidden = !shown.includes(tab);
        head.setAttribute("aria-selected", String(tab === app.state.tab));
        body.hidden = tab !== app.state.tab;
      }
    },
  );
  for (const { tab, body } of parts) body.append(...PANELS[tab][1](app));
  const panels = make("section", { class: "panels" });
  panels.append(
    makeHandle(app, panels),
    make("nav", { role: "tablist" }, ...parts.map(({ head }) => head)),
    ...parts.map(({ body }) => body),
  );
  return panels;
}
