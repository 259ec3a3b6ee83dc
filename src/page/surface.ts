import { hideTip, make } from "./dom";

const INKS = [
  "running",
  "queued",
  "sleeping",
  "idle",
  "waiting",
  "blocked",
  "stopped",
  "unknown",
  "others",
  "text",
  "dim",
  "line",
  "paper",
  "band",
  "accent",
  "alarm",
  "marker",
  "on-strong",
  "on-light",
  "flame",
  "grew",
  "shrank",
] as const;
export type Ink = (typeof INKS)[number];

// A canvas that is sharp on any screen, in the colours of the style sheet, and drawn once a frame at most.
export class Surface {
  readonly canvas: HTMLCanvasElement;
  readonly pen: CanvasRenderingContext2D;
  width = 0;
  height = 0;
  private inks = new Map<Ink, string>();
  private hatch: CanvasPattern | null = null;
  private font = "";
  private style: string | CanvasPattern = "";
  private ratio = 1;
  private isDue = false;

  constructor(
    description: string,
    private readonly paint: () => void,
  ) {
    this.canvas = make("canvas", { role: "img", "aria-label": description });
    this.pen = this.canvas.getContext("2d") as CanvasRenderingContext2D;
    this.canvas.addEventListener("pointerleave", hideTip);
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
  }

  redraw(): void {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      if (this.prepare()) this.paint();
    });
  }

  ink = (name: Ink): string => this.inks.get(name) ?? "";

  box(ink: Ink, x: number, y: number, width: number, height: number, opacity = 1): void {
    const ratio = this.ratio;
    const left = Math.round(Math.max(x, -10) * ratio);
    const top = Math.round(y * ratio);
    this.fillWith(ink === "unknown" && this.hatch ? this.hatch : this.ink(ink));
    if (opacity !== 1) this.pen.globalAlpha = opacity;
    this.pen.fillRect(
      left / ratio,
      top / ratio,
      Math.max(Math.round(Math.min(x + width, this.width + 10) * ratio) - left, 1) / ratio,
      Math.max(Math.round((y + height) * ratio) - top, 1) / ratio,
    );
    if (opacity !== 1) this.pen.globalAlpha = 1;
  }

  // Sets the fill style only if it changed, since setting it costs more than drawing a small box.
  fillWith(style: string | CanvasPattern): void {
    if (style !== this.style) this.pen.fillStyle = this.style = style;
  }

  frame(ink: Ink, x: number, y: number, width: number, height: number, thickness = 1.5): void {
    for (const edge of [y, y + height - thickness]) this.box(ink, x, edge, width, thickness);
    for (const edge of [x, x + width - thickness]) if (edge > -10) this.box(ink, edge, y, thickness, height);
  }

  // Draws text centred on `y`, shortened to `room` pixels, or not at all if too little fits. Returns its
  // width.
  text(ink: Ink, words: string, x: number, y: number, room = Infinity, weight = 400): number {
    if (room < 22) return 0;
    let width = this.measure(words, weight);
    if (width > room) {
      words = `${words.slice(0, Math.max(Math.floor((words.length * (room - 12)) / width), 1))}…`;
      width = room;
    }
    this.fillWith(this.ink(ink));
    this.pen.fillText(words, x, y + 0.5, room === Infinity ? undefined : room);
    return width;
  }

  // Returns the words with so much of their middle left out that they fit. The ends tell most names apart.
  squeezed(words: string, room: number, weight = 400): string {
    let text = words;
    for (let kept = Math.min(words.length - 1, 80); kept > 1 && this.measure(text, weight) > room; --kept)
      text = `${words.slice(0, kept >> 1)}…${words.slice(-Math.ceil(kept / 2))}`;
    return text;
  }

  measure(words: string, weight = 400): number {
    this.pen.font = `${weight} ${this.font}`;
    return this.pen.measureText(words).width;
  }

  arrow(ink: Ink, x: number, from: number, to: number, thickness: number, isDashed = false): void {
    const { pen } = this;
    const head = Math.sign(to - from) * (3.5 + 2 * thickness);
    this.fillWith((pen.strokeStyle = this.ink(ink)));
    pen.lineWidth = thickness;
    pen.setLineDash(isDashed ? [3, 3] : []);
    pen.beginPath();
    pen.moveTo(x, from);
    pen.lineTo(x, to - head);
    pen.stroke();
    pen.beginPath();
    for (const [dx, dy] of [
      [0, 0],
      [-head / 1.7, -head],
      [head / 1.7, -head],
    ] as const)
      pen.lineTo(x + dx, to + dy);
    pen.fill();
    pen.beginPath();
    pen.arc(x, from, 0.8 + thickness, 0, 2 * Math.PI);
    pen.fill();
  }

  clipped(x: number, y: number, height: number, paint: () => void): void {
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(x, y, this.width, height);
    this.pen.clip();
    paint();
    this.pen.restore();
    this.style = "";
  }

  private prepare(): boolean {
    const { canvas, pen } = this;
    ({ clientWidth: this.width, clientHeight: this.height } = canvas);
    if (this.width === 0 || this.height === 0) return false;
    const [width, height] = [
      Math.round(this.width * devicePixelRatio),
      Math.round(this.height * devicePixelRatio),
    ];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const style = getComputedStyle(canvas);
    const hatchInk = this.ink("unknown");
    this.inks = new Map(INKS.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
    if (this.ink("unknown") !== hatchInk) this.makeHatch();
    this.font = `11.5px ${style.fontFamily}`;
    [this.style, this.ratio] = ["", devicePixelRatio];
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, this.width, this.height);
    pen.textBaseline = "middle";
    return true;
  }

  private makeHatch(): void {
    const tile = Object.assign(make("canvas"), { width: 12, height: 12 });
    const pen = tile.getContext("2d") as CanvasRenderingContext2D;
    pen.strokeStyle = this.ink("unknown");
    pen.lineWidth = 2;
    pen.stroke(new Path2D("M-3 3l6-6M0 12L12 0M9 15l6-6"));
    this.hatch = this.pen.createPattern(tile, "repeat");
    this.hatch?.setTransform(new DOMMatrix().scale(0.5));
  }
}
