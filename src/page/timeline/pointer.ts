// Handles mouse and touch input on the timeline.
import type { App } from "../app";
import { hideTip, showTip } from "../dom";
import { label } from "../format";
import { type Hit, hit } from "./hover";
import type { Timeline } from "./timeline";
import type { Span } from "../types";

interface Drag {
  x: number;
  view: Span;
  pans: boolean;
  hasMoved: boolean;
}

export class Pointer {
  time: number | undefined; // the time under the pointer
  private drag: Drag | null = null;
  private readonly fingers = new Map<number, number>(); // the x position of each

  constructor(
    private readonly app: App,
    private readonly timeline: Timeline,
  ) {
    const { canvas } = timeline.surface;
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.onDown(event));
    canvas.addEventListener("pointermove", (event) => this.onMove(event));
    canvas.addEventListener("pointerup", (event) => this.onUp(event));
    canvas.addEventListener("pointercancel", (event) => this.lift(event));
    canvas.addEventListener("pointerleave", () => (this.time = undefined));
  }

  // Over the lanes' names, the wheel is left to the browser, which scrolls the rows.
  private onWheel(event: WheelEvent): void {
    const { scale } = this.timeline;
    hideTip();
    if (event.offsetX < scale.left) return;
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const sideways = event.shiftKey
      ? event.deltaX + event.deltaY
      : Math.abs(event.deltaX) > Math.abs(event.deltaY)
        ? event.deltaX
        : 0;
    if (sideways !== 0) this.app.pan((sideways * unit) / scale.width);
    else this.app.zoom(Math.exp((event.deltaY * unit) / 400), scale.time(event.offsetX));
  }

  private onDown(event: PointerEvent): void {
    if (event.button > 1) return;
    this.timeline.surface.canvas.setPointerCapture(event.pointerId);
    if (event.pointerType === "touch") this.fingers.set(event.pointerId, event.offsetX);
    const pans = event.button === 1 || event.shiftKey || event.pointerType === "touch";
    this.drag =
      this.fingers.size > 1 ? null : { x: event.offsetX, view: this.app.state.view, pans, hasMoved: false };
  }

  private lift(event: PointerEvent): void {
    this.fingers.delete(event.pointerId);
    this.drag = null;
  }

  // The time under each of two fingers stays under it.
  private pinch(event: PointerEvent): void {
    const leastDistance = 12;
    const from = this.fingers.get(event.pointerId);
    const [, other] = [...this.fingers].find(([finger]) => finger !== event.pointerId) ?? [];
    this.fingers.set(event.pointerId, event.offsetX);
    if (from === undefined || other === undefined) return;
    const [before, after] = [Math.abs(from - other), Math.abs(event.offsetX - other)];
    if (Math.min(before, after) >= leastDistance)
      this.app.zoom(before / after, this.timeline.scale.time(other));
  }

  private onMove(event: PointerEvent): void {
    if (this.fingers.has(event.pointerId)) this.pinch(event);
    if (this.fingers.size > 1) return;
    const { drag, app } = this;
    const { scale } = this.timeline;
    if (!drag || drag.x < scale.left || (!drag.hasMoved && Math.abs(event.offsetX - drag.x) < 4))
      return this.hover(event);
    drag.hasMoved = true;
    hideTip();
    if (drag.pans) {
      const shift = scale.time(drag.x) - scale.time(event.offsetX);
      return app.set({ view: app.fit({ from: drag.view.from + shift, to: drag.view.to + shift }) });
    }
    const [from = 0, to = 0] = [drag.x, event.offsetX]
      .map((x) => Math.round(Math.min(Math.max(scale.time(x), scale.view.from), scale.view.to)))
      .sort((a, b) => a - b);
    if (to > from) app.set({ range: { from, to } });
  }

  private onUp(event: PointerEvent): void {
    const isClick = this.drag?.hasMoved === false;
    this.lift(event);
    if (!isClick) return;
    const row = this.timeline.rowAt(event.offsetY);
    const target = this.find(event)?.target;
    if (row && (row.kind === "heading" || event.offsetX < this.timeline.scale.left)) this.timeline.actOn(row);
    else if (target) this.app.openStall(target, this.app.state.view);
    else if (this.app.state.range) this.app.set({ range: null });
    hideTip();
  }

  private find(event: MouseEvent): Hit | null {
    const { scale } = this.timeline;
    const row = this.timeline.rowAt(event.offsetY);
    if (!row || event.offsetX < scale.left) return null;
    return hit(this.app, row, scale.time(event.offsetX), scale.time(1) - scale.time(0));
  }

  private hover(event: PointerEvent): void {
    const { scale, surface } = this.timeline;
    const row = this.timeline.rowAt(event.offsetY);
    const found = this.find(event);
    const named =
      (row?.kind === "thread" || row?.kind === "object") && event.offsetX < scale.left ? row.thread : null;
    this.time = event.offsetX >= scale.left ? scale.time(event.offsetX) : undefined;
    const isPinned = named && this.app.state.pins.includes(named.id);
    showTip(
      event,
      named ? [label(named), isPinned ? "Click to unpin." : "Click to pin."] : (found?.lines ?? []),
    );
    surface.canvas.style.cursor =
      (named ?? found?.target ?? (row?.kind === "heading" && row.process !== undefined)) ? "pointer" : "";
  }
}
