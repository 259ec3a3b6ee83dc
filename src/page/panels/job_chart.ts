// A bar for each job of one loop, split by state. Where a bar stands for several, each slow one has a dot.
import type { App } from "../app";
import { type Job, STATES } from "../cells";
import { type Child, make, showTip } from "../dom";
import { count, duration, roundStep } from "../format";
import { chosenStall } from "../questions";
import { Surface } from "../surface";
import { describeJob } from "../timeline/hover";
import type { SlowJob, ThreadRange } from "../types";

export type ThreadJob = Job & { thread: number };

// In pixels.
const LEFT = 62;
const RIGHT = 12;
const PITCH = { least: 5, most: 48 };
const DOT_REACH = 7;

const lengthOf = (job: Job): number => job.to - job.from;
const rangeOf = ({ thread, from, to }: ThreadJob): ThreadRange => ({ thread, start: from, end: to });

interface Pick {
  target: ThreadRange;
  lines: Child[];
}

export class JobChart {
  readonly surface = new Surface("The time of each job. Left and right pick one.", () => this.paint());
  private jobs: ThreadJob[] = []; // in the order of their ends
  private slow: SlowJob[] = [];
  private bars: ThreadJob[] = [];
  private dots: { x: number; y: number; job: SlowJob }[] = [];

  constructor(private readonly app: App) {
    const { canvas } = this.surface;
    canvas.tabIndex = 0;
    canvas.addEventListener("pointermove", (event) => {
      const pick = this.pickAt(event);
      showTip(event, pick?.lines ?? []);
      canvas.style.cursor = pick ? "pointer" : "";
    });
    canvas.addEventListener("click", (event) => {
      const pick = this.pickAt(event);
      if (pick) app.openStall(pick.target);
    });
    canvas.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
      event.preventDefault();
      const place = this.jobs.findIndex((job) => this.isOpen(rangeOf(job)));
      const next = this.jobs[place + (event.key === "ArrowLeft" ? -1 : 1)];
      if (next) app.openStall(rangeOf(next));
    });
    app.watch(
      () => [app.state, chosenStall(app)?.start],
      () => canvas.isConnected && this.surface.redraw(),
    );
  }

  show(jobs: ThreadJob[], slow: SlowJob[]): void {
    [this.jobs, this.slow] = [jobs.sort((one, other) => one.to - other.to), slow];
    this.surface.redraw();
  }

  private get pitch(): number {
    return Math.min((this.surface.width - LEFT - RIGHT) / this.bars.length, PITCH.most);
  }

  private isOpen({ thread, start, end }: ThreadRange): boolean {
    const stall = chosenStall(this.app);
    return stall?.thread === thread && stall.start < end && stall.end > start;
  }

  private pickAt({ offsetX, offsetY }: MouseEvent): Pick | null {
    const distance = ({ x, y }: { x: number; y: number }): number => Math.hypot(x - offsetX, y - offsetY);
    const [dot] = this.dots
      .filter((one) => distance(one) <= DOT_REACH)
      .sort((one, other) => distance(one) - distance(other));
    if (dot)
      return {
        target: dot.job,
        lines: [make("strong", {}, `Job ${dot.job.number}: ${duration(dot.job.duration_ns)}`)],
      };
    const bar = this.bars[Math.floor((offsetX - LEFT) / this.pitch)];
    return bar ? { target: rangeOf(bar), lines: describeJob(bar) } : null;
  }

  // Each bar is the longest of so many neighbours that there is a gap between bars.
  private gatherBars(): number {
    const size = Math.ceil(
      (this.jobs.length * PITCH.least) / Math.max(this.surface.width - LEFT - RIGHT, PITCH.least),
    );
    this.bars = [];
    for (let first = 0; first < this.jobs.length; first += size) {
      const some = this.jobs.slice(first, first + size);
      const longest = some.reduce((most, job) => (lengthOf(job) > lengthOf(most) ? job : most));
      this.bars.push({ ...longest, standsFor: some.reduce((sum, job) => sum + job.standsFor, 0) });
    }
    return size;
  }

  private paint(): void {
    const size = this.gatherBars();
    const { surface, bars, pitch } = this;
    const floor = surface.height - 22;
    const deadline = bars[bars.length - 1]?.deadline ?? 0;
    const most = bars.reduce((longest, job) => Math.max(longest, lengthOf(job)), Math.max(deadline, 1));
    const y = (time: number): number => floor - (time / most) * (floor - 12);
    for (let time = 0, step = roundStep((most * 32) / Math.max(floor, 1)); time <= most; time += step) {
      surface.box("line", LEFT, y(time), surface.width - LEFT - RIGHT, 1);
      surface.text("dim", time === 0 ? "0" : duration(time), 10, y(time));
    }
    bars.forEach((job, place) => this.paintBar(job, LEFT + place * pitch, y));
    for (let place = 0; place < bars.length; place += roundStep(80 / pitch))
      surface.text(
        "dim",
        count(bars[place]?.number ?? 0),
        LEFT + place * pitch,
        floor + 12,
        surface.width - LEFT - place * pitch,
      );
    if (deadline > 0) this.paintDeadline(deadline, y(deadline));
    this.dots = (bars.some((bar) => bar.standsFor > 1) ? this.slow : []).map((job) => {
      const place = this.jobs.findIndex(({ to }) => to >= job.end);
      const bar = Math.floor((place < 0 ? this.jobs.length - 1 : place) / size);
      return { x: LEFT + (bar + 0.5) * pitch - 0.5, y: y(job.duration_ns), job };
    });
    for (const { x, y: top, job } of this.dots) {
      surface.box("paper", x - 3.5, top - 3.5, 7, 7);
      surface.box(this.isOpen(job) ? "accent" : job.missed ? "alarm" : "text", x - 2.5, top - 2.5, 5, 5);
    }
  }

  private paintDeadline(deadline: number, top: number): void {
    const { surface } = this;
    for (let x = LEFT; x < surface.width - 16; x += 8) surface.box("alarm", x, top, 4, 1);
    const [words, middle] = [`deadline ${duration(deadline)}`, top + (top < 22 ? 10 : -9)];
    const left = surface.width - RIGHT - surface.measure(words);
    surface.box("paper", left - 3, middle - 7, surface.width, 14, 0.85);
    surface.text("alarm", words, left, middle);
  }

  private paintBar(job: ThreadJob, x: number, y: (time: number) => number): void {
    const { surface } = this;
    const width = this.pitch - 1;
    let below = 0;
    STATES.forEach((state, index) => {
      const time = job.times[index] ?? 0;
      // A sleep inside a job is not idle.
      if (y(below) - y(below + time) >= 0.25 || (index === 0 && time > 0))
        surface.box(
          state === "sleeping" ? "waiting" : state,
          x,
          y(below + time),
          width,
          y(below) - y(below + time),
        );
      below += time;
    });
    if (job.missed) surface.box("alarm", x, y(below) - 5, width, 3);
    if (this.isOpen(rangeOf(job))) surface.frame("text", x - 2, y(below) - 2, width + 4, y(0) - y(below) + 3);
  }
}
