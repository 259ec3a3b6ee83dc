// Lets the keyboard do in the timeline what the pointer does.
import type { App } from "../app";
import { hideTip, showTip } from "../dom";
import type { Span } from "../types";
import { type Hit, hit, stopsIn } from "./hover";
import { type Row, layoutOf } from "./rows";
import { AXIS_HEIGHT, type Timeline } from "./timeline";

export function listenToCursorKeys(app: App, timeline: Timeline): void {
  const { element, surface } = timeline;
  const allRows = (): Row[] => [...layoutOf(app).rows, ...layoutOf(app).pinned];
  const hitAt = (row: Row, stop: Span): Hit | null => hit(app, row, (stop.from + stop.to) / 2, 0);
  let place = -1; // of the cursor's row

  const moveTo = (row: Row | undefined, stop: Span | null): void => {
    timeline.cursor = row ? { row, stop } : null;
    surface.redraw();
    if (!row || !stop) return hideTip();
    const { left, top } = element.getBoundingClientRect();
    const clientX = left + timeline.scale.x(Math.max(stop.from, app.state.view.from));
    showTip({ clientX, clientY: top + timeline.topOf(row) + 10 }, hitAt(row, stop)?.lines ?? []);
  };

  const stepRow = (by: number): void => {
    const rows = allRows();
    const first = rows.findIndex((row) => row.from >= element.scrollTop);
    place = place < 0 ? first : Math.min(Math.max(place + by, 0), rows.length - 1);
    const row = rows[place];
    moveTo(row, null);
    if (!row || layoutOf(app).pinned.includes(row)) return;
    const scroll = Math.min(Math.max(element.scrollTop, row.to + AXIS_HEIGHT - timeline.floor), row.from);
    if (scroll !== element.scrollTop) app.set({ scroll });
  };

  const stepStop = (by: number): void => {
    if (!timeline.cursor) return stepRow(0);
    const { row, stop } = timeline.cursor;
    const stops = by > 0 ? stopsIn(app, row) : stopsIn(app, row).reverse();
    moveTo(row, stops.find((one) => !stop || by * (one.from - stop.from) > 0) ?? stop);
  };

  const act = (): void => {
    if (!timeline.cursor) return app.followOrHold();
    const { row, stop } = timeline.cursor;
    const target = stop && hitAt(row, stop)?.target;
    if (target) app.openStall(target, app.state.view);
    else if (!stop) timeline.actOn(row);
  };

  const actions: Record<string, () => void> = {
    ArrowUp: () => stepRow(-1),
    ArrowDown: () => stepRow(1),
    ",": () => stepStop(-1),
    ".": () => stepStop(1),
    Enter: act,
    " ": act,
  };
  element.addEventListener("keydown", (event) => {
    const action = actions[event.key];
    if (action) event.preventDefault();
    action?.();
  });
  for (const name of ["blur", "pointerdown"])
    element.addEventListener(name, () => moveTo(allRows()[(place = -1)], null));
  app.watch(
    () => [layoutOf(app)],
    () => place >= 0 && moveTo(allRows()[place], null),
  );
}
