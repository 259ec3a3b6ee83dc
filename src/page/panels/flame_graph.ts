import type { App } from "../app";
import { make, showTip } from "../dom";
import { type Ink, Surface } from "../surface";
import { type Box, type Call, boxesOf, calleesOf, callersOf, sizeOf } from "./call_tree";

const ROW = 19;
const MOST_ROWS = 400;

export interface Colour {
  ink: Ink;
  opacity: number;
}

export function colourOfFunction({ name }: Call): Colour {
  if (name.startsWith("[queued")) return { ink: "queued", opacity: 1 };
  if (name === "[blocked]") return { ink: "blocked", opacity: 1 };
  if (name === "[sleeping]") return { ink: "sleeping", opacity: 1 };
  const shade = [...name].reduce((sum, letter) => sum + letter.charCodeAt(0), 0) % 4;
  return { ink: "flame", opacity: 0.55 + 0.15 * shade };
}

export const colourOfChange = (call: Call): Colour => ({
  ink: call.weight > call.before ? "grew" : "shrank",
  opacity: Math.abs(call.weight - call.before) / sizeOf(call),
});

export class FlameGraph {
  readonly surface = new Surface("Flame graph. The arrow keys zoom from call to call.", () => this.paint());
  private boxes: Box[] = [];
  private focused: Call | null = null;
  private describe: (call: Call) => string = () => "";

  constructor(
    private readonly app: App,
    private readonly colourOf: (call: Call) => Colour,
  ) {
    const { canvas } = this.surface;
    canvas.tabIndex = 0;
    canvas.addEventListener("click", (event) => this.focus(this.callAt(event)));
    canvas.addEventListener("keydown", (event) => this.onKey(event));
    canvas.addEventListener("pointermove", (event) => {
      const call = this.callAt(event);
      showTip(event, call ? [make("strong", {}, call.name), this.describe(call)] : []);
      canvas.style.cursor = call ? "pointer" : "";
    });
    app.watch(
      () => [app.state],
      () => canvas.isConnected && this.surface.redraw(),
    );
  }

  // It stays zoomed in on the same calls, as far as the new tree has them.
  show(root: Call, describe: (call: Call) => string): void {
    this.describe = describe;
    const path = this.focused ? [...callersOf(this.focused), this.focused].slice(1) : [];
    this.focus(path.reduce((call, { name }) => call.callees.get(name) ?? call, root));
  }

  private callAt({ offsetX, offsetY }: MouseEvent): Call | undefined {
    const share = offsetX / this.surface.width;
    return this.boxes.find(
      (box) => box.depth === Math.floor(offsetY / ROW) && share >= box.left && share < box.left + box.width,
    )?.call;
  }

  private onKey(event: KeyboardEvent): void {
    const { focused } = this;
    if (!focused || !event.key.startsWith("Arrow")) return;
    event.preventDefault();
    const siblings = focused.caller ? calleesOf(focused.caller) : [];
    const moves: Record<string, Call | null | undefined> = {
      ArrowUp: focused.caller,
      ArrowDown: calleesOf(focused)[0],
      ArrowLeft: siblings[siblings.indexOf(focused) - 1],
      ArrowRight: siblings[siblings.indexOf(focused) + 1],
    };
    const next = moves[event.key] ?? focused;
    this.focus(next);
    const { left, top } = this.surface.canvas.getBoundingClientRect();
    showTip({ clientX: left, clientY: top + ROW * callersOf(next).length }, [
      make("strong", {}, next.name),
      this.describe(next),
    ]);
  }

  private focus(call: Call | undefined): void {
    if (!call) return;
    [this.focused, this.boxes] = [call, boxesOf(call)];
    const deepest = this.boxes.reduce((depth, box) => Math.max(depth, box.depth), 0);
    this.surface.canvas.style.height = `${Math.min(deepest + 1, MOST_ROWS) * ROW}px`;
    this.surface.redraw();
  }

  private paint(): void {
    const { surface } = this;
    const wanted = this.app.state.search.trim().toLowerCase();
    for (const { call, left, width, depth } of this.boxes) {
      const [x, room] = [left * surface.width, width * surface.width];
      const isFound = wanted !== "" && call.name.toLowerCase().includes(wanted);
      const { ink, opacity }: Colour = isFound ? { ink: "accent", opacity: 1 } : this.colourOf(call);
      if (opacity < 1) surface.box("band", x, depth * ROW, Math.max(room - 1, 0.5), ROW - 1);
      surface.box(ink, x, depth * ROW, Math.max(room - 1, 0.5), ROW - 1, opacity);
      const pen = isFound ? "on-strong" : ink === "queued" || ink === "blocked" ? "on-light" : "text";
      surface.text(pen, call.name, x + 4, depth * ROW + ROW / 2 - 0.5, room - 8);
    }
  }
}
