// What is drawn across the lanes: arrows, the stall, the legs of a flow, and the range.
import { type Arrow, type Leg, within } from "../cells";
import type { Scale } from "./lanes";
import type { PlacedRow } from "./rows";
import type { Surface } from "../surface";
import type { Span, Stall } from "../types";

const MOST_ARROWS = 80;
const LEAST_LEG_WIDTH = 2;

export class Overlays {
  // For each lane, the y position of the middle of each row that shows it.
  private readonly middles = new Map<number, number[]>();
  // The same for the threads in the rows of the focus.
  private readonly inStory = new Map<number, number>();

  constructor(
    private readonly surface: Surface,
    private readonly scale: Scale,
    rows: PlacedRow[],
  ) {
    for (const { row, top } of rows) {
      const lane = row.kind === "core" ? row.lane : row.kind === "thread" ? row.thread.id : -1;
      const middle = top + (row.to - row.from) / 2;
      this.middles.set(lane, [...(this.middles.get(lane) ?? []), middle]);
      if (row.kind === "thread" && row.isInStory) this.inStory.set(lane, middle);
    }
  }

  // Draws the arrows. If there are too many, it draws none and returns false.
  arrows(arrows: Arrow[] | null): boolean {
    if (!arrows || arrows.length > MOST_ARROWS) return false;
    for (const { time, thread, fromLane, toLane } of arrows) {
      // A lane can be on the screen twice.
      const pairs = (this.middles.get(fromLane) ?? []).flatMap((from) =>
        (this.middles.get(toLane) ?? []).map((to) => ({ from, to })),
      );
      const [shortest] = pairs.sort(
        (one, other) => Math.abs(one.to - one.from) - Math.abs(other.to - other.from),
      );
      if (shortest && shortest.from !== shortest.to)
        this.surface.arrow("text", this.scale.x(time), shortest.from, shortest.to, 0.8, thread !== toLane);
    }
    return true;
  }

  band(span: Span, ink: "alarm" | "accent"): void {
    const [from, to] = [this.scale.x(span.from), this.scale.x(span.to)];
    this.surface.box(ink, from, 0, to - from, this.surface.height, ink === "alarm" ? 0.06 : 0.12);
    for (const x of [from, to])
      if (x > 0) this.surface.box(ink, x - 0.5, 0, 1, this.surface.height, ink === "alarm" ? 0.35 : 1);
  }

  // Frames the stall, and draws an arrow from each thread to the one that it held up.
  stall(stall: Stall): void {
    const { surface, scale } = this;
    const [from, to] = [scale.x(stall.start), scale.x(stall.end)];
    const victim = this.inStory.get(stall.thread);
    if (victim !== undefined) surface.frame("alarm", from - 2, victim - 11, to - from + 4, 22, 2);
    const [left, right] = [Math.max(from, scale.left), Math.min(to, surface.width)];
    stall.chains.forEach(({ via, by }, place) => {
      const chain = [stall.thread, ...via, by ?? []].flat().map((id) => this.inStory.get(id));
      chain.forEach((end, step) => {
        const start = chain[step + 1];
        const x = left + (right - left) * Math.max(0.9 - 0.12 * place - 0.04 * step, 0);
        if (start !== undefined && end !== undefined && start !== end && right > left)
          surface.arrow("alarm", x, start, end, 2);
      });
    });
  }

  // Frames each leg that is wide enough, and joins it to the one before.
  legs(legs: Leg[]): void {
    const { surface, scale } = this;
    const wide = within(legs, scale.view).filter(
      (leg) => scale.x(leg.to) - scale.x(leg.from) >= LEAST_LEG_WIDTH,
    );
    let last: number | undefined;
    for (const leg of wide) {
      const [middle, x] = [this.inStory.get(leg.thread), scale.x(leg.from)];
      if (middle !== undefined) surface.frame("alarm", x, middle - 11, scale.x(leg.to) - x, 22, 2);
      if (middle !== undefined && last !== undefined && last !== middle && wide.length <= MOST_ARROWS)
        surface.arrow("alarm", x, last, middle, 1.5);
      last = middle;
    }
  }
}
