import type { App } from "../app";
import { button, fill, make, showTip } from "../dom";
import { headingOf, openFinding } from "../findings";
import { duration, seconds } from "../format";
import { findings, rangeOf } from "../questions";
import { Scale } from "./lanes";
import { Surface } from "../surface";
import type { Timeline } from "./timeline";

// A mark is at least this many pixels wide for the pointer, however short its finding is.
const MARK_WIDTH = 24;

// A button for each finding that has a place in time.
function marksOf(app: App, scale: Scale): HTMLElement[] {
  const { focus } = app.state;
  const marks = (findings.answer(app)?.findings ?? []).flatMap((finding, place) => {
    const range = rangeOf(finding);
    if (!range) return [];
    const words = `${headingOf(finding)} at ${seconds(range.start)}`;
    const isCurrent = focus?.kind === "finding" && focus.place === place;
    const attributes = {
      class: "mark",
      title: words,
      "aria-label": words,
      "aria-current": String(isCurrent),
      "data-severity": finding.severity,
      "data-key": `mark-${place}`,
    };
    const line = make("span");
    const mark = button(attributes, () => openFinding(app, place), line);
    const width = scale.x(range.end) - scale.x(range.start);
    line.style.width = `${Math.max(width, 7)}px`;
    mark.style.width = `${Math.max(width, MARK_WIDTH)}px`;
    mark.style.left = `${scale.x((range.start + range.end) / 2)}px`;
    return mark;
  });
  // Where marks overlap, the more important one is on top.
  return marks.reverse();
}

// The whole trace in a strip: where the queueing is, the findings, and what the timeline shows.
export function makeOverview(app: App, timeline: Timeline): HTMLElement {
  const scale = (): Scale => new Scale(app.trace.outline, timeline.scale.left, timeline.scale.width);
  const surface = new Surface("Queued time over the whole trace", () => {
    const { outline } = app.trace;
    const { left, width, x } = scale();
    const floor = surface.height - 4;
    const most = Math.max(...outline.queued, 1);
    const longest = Math.max(...outline.worst, outline.shortest_stall);
    const column = width / outline.queued.length;
    surface.text("text", "Queueing", 12, 15, left - 16, 600);
    surface.text("dim", `all ${duration(outline.to - outline.from)}`, 12, 31, left - 16);
    surface.box("band", left, 0, width, surface.height);
    outline.queued.forEach((queued, place) => {
      const worst = outline.worst[place] ?? 0;
      const isStall = worst >= outline.shortest_stall;
      const height = (floor - 10) * Math.max(queued / most, isStall ? worst / longest : 0);
      if (queued > 0)
        surface.box(
          "queued",
          left + place * column,
          floor - Math.max(height, 1),
          Math.max(column, isStall ? 2 : 0),
          Math.max(height, 1),
        );
    });
    const { from, to } = app.state.view;
    if (from === outline.from && to === outline.to) return;
    surface.box("paper", left, 0, x(from) - left, surface.height, 0.5);
    surface.box("paper", x(to), 0, left + width - x(to), surface.height, 0.5);
    surface.frame("accent", x(from) - 1.5, 0, x(to) - x(from) + 3, surface.height);
  });

  const { canvas } = surface;
  const moveTo = (event: PointerEvent): void => {
    const { view } = app.state;
    const { outline } = app.trace;
    const length =
      view.to - view.from < outline.to - outline.from ? view.to - view.from : (view.to - view.from) / 10;
    const from = scale().time(event.offsetX) - length / 2;
    app.set({ view: app.fit({ from, to: from + length }) });
  };
  canvas.addEventListener("pointerdown", (event) => {
    if (event.offsetX < scale().left) return;
    canvas.setPointerCapture(event.pointerId);
    moveTo(event);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (canvas.hasPointerCapture(event.pointerId)) moveTo(event);
    const { left, width, time } = scale();
    const { worst } = app.trace.outline;
    const longest = worst[Math.floor(((event.offsetX - left) / width) * worst.length)];
    showTip(
      event,
      longest === undefined
        ? []
        : [
            seconds(time(event.offsetX)),
            longest > 0 ? `longest wait here: ${duration(longest)}` : "no wait here",
          ],
    );
  });
  const marks = make("div");
  app.watch(
    () => [app.state, app.trace, app.viewport],
    () => surface.redraw(),
  );
  app.watch(
    () => [findings.answer(app), app.state.focus, app.viewport],
    () => fill(marks, ...marksOf(app, scale())),
  );
  return make("div", { class: "overview" }, canvas, marks);
}
