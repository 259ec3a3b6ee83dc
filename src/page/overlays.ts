// What is drawn across the lanes: arrows, the stall and the range.
import type { Arrow } from "./cells";
import type { Scale } from "./lanes";
import { type Row, namedCauses } from "./rows";
import type { Surface } from "./surface";
import type { Span, Stall } from "./types";

const MOST_ARROWS = 80;

export class Overlays {
  // For each lane, the y position of the middle of each row that shows it.
  private readonly middles = new Map<number, number[]>();

  constructor(
    private readonly surface: Surface,
    private readonly scale: Scale,
    rows: Row[],
    offset: number,
  ) {
    for (const row of rows) {
      const lane = row.kind === "core" ? row.lane : row.kind === "thread" ? row.thread.id : -1;
      this.middles.set(lane, [...(this.middles.get(lane) ?? []), offset + (row.from + row.to) / 2]);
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

  // Draws the stall, but only while its own rows, at the top of the timeline, are on the screen.
  stall(stall: Stall): void {
    const [from, to] = [this.scale.x(stall.start), this.scale.x(stall.end)];
    const middle = (lane: number): number | undefined => this.middles.get(lane)?.[0];
    const victim = middle(stall.thread);
    if (victim !== undefined) this.surface.frame("alarm", from - 2, victim - 11, to - from + 4, 22, 2);
    const [left, right] = [Math.max(from, this.scale.left), Math.min(to, this.surface.width)];
    namedCauses(stall).forEach((cause, place) => {
      const chain = [
        stall.thread,
        ...[...cause.via, ...(cause.by ? [cause.by] : [])].map(({ id }) => id),
      ].map(middle);
      chain.forEach((end, step) => {
        const start = chain[step + 1];
        const x = left + (right - left) * (0.8 - 0.12 * place - 0.04 * step);
        if (start !== undefined && end !== undefined && start !== end && right > left)
          this.surface.arrow("alarm", x, start, end, 2);
      });
    });
  }
}
