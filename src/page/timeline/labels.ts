// Draws the names at the left of the lanes.
import { details } from "../questions";
import type { Scene } from "../scene";
import type { Surface } from "../surface";
import type { Thread } from "../types";
import type { PlacedRow, Row } from "./rows";

const LEFT = 12;
const GAP = 6;
// In a narrower gutter, a role goes below the name.
const LEAST_GUTTER_FOR_ROLE = 200;

const JOB_LABELS: Record<string, string> = { inferred: "jobs (inferred)", idle: "jobs (between idle waits)" };

function nameOfExtra(scene: Scene, row: Row): string {
  const { loops = [], marker_rows = [] } = details.answer(scene) ?? {};
  if (row.kind === "jobs") return JOB_LABELS[loops[row.loop]?.boundaries ?? ""] ?? "jobs";
  if (row.kind !== "markers") return "lock held by (inferred)";
  const markers = marker_rows[row.place];
  return markers?.kind === "counter" ? markers.name : markers?.kind === "spans" ? "spans" : "markers";
}

// The tid always has room, since it tells equal names apart.
function paintThread(surface: Surface, thread: Thread, role: string, middle: number, gutter: number): void {
  const tid = String(thread.tid ?? "");
  const right = gutter - GAP - surface.measure(tid) - 2;
  const isStacked = role !== "" && gutter < LEAST_GUTTER_FOR_ROLE;
  const room = right - LEFT - GAP - (role && !isStacked ? surface.measure(role) + GAP : 0);
  const weight = role ? 600 : 400;
  const name = surface.squeezed(thread.name, room, weight);
  const width = surface.text("text", name, LEFT, isStacked ? middle - 6 : middle, Infinity, weight);
  surface.text("alarm", role, isStacked ? LEFT : LEFT + width + GAP, isStacked ? middle + 5 : middle);
  surface.text("dim", tid, right, middle);
}

export function paintLabel(surface: Surface, scene: Scene, { row, top }: PlacedRow, gutter: number): void {
  const middle = top + (row.to - row.from) / 2;
  if (row.kind === "heading") {
    surface.box("band", 0, top + 2, surface.width, row.to - row.from - 4);
    const x =
      LEFT + (row.isOpen === undefined ? 0 : GAP + surface.text("dim", row.isOpen ? "▾" : "▸", LEFT, middle));
    const width = surface.text("text", row.title, x, middle, surface.width * (row.aside ? 0.5 : 0.9), 600);
    surface.text("dim", row.aside, x + 8 + width, middle, surface.width - x - width - 12);
  } else if (row.kind === "core") {
    surface.text("text", `core ${row.cpu}`, LEFT, middle);
  } else if ((row.kind === "thread" || row.kind === "object") && row.thread) {
    paintThread(surface, row.thread, row.role, middle, gutter);
  } else {
    const x = row.kind === "object" ? LEFT : 2 * LEFT;
    surface.text("dim", nameOfExtra(scene, row), x, middle, gutter - x - 4);
  }
}
