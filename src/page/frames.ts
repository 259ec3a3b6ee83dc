import type { App } from "./app";
import { type Job, STATES } from "./cells";
import { fill, make, note, showTip } from "./dom";
import { count, duration, label, quantity, roundStep } from "./format";
import { describeJob } from "./hover";
import { LatestRequest, scopeOf } from "./panel";
import { Surface } from "./surface";

const LEFT = 62;
const MOST_LOOPS = 200;

// A bar for each iteration of one loop, split by state.
class FrameChart {
  readonly surface = new Surface("The time of each job. Left and right pick one.", () => this.paint());
  private jobs: Job[] = [];
  private thread = 0;

  constructor(private readonly app: App) {
    const { canvas } = this.surface;
    const at = (event: MouseEvent): Job | undefined =>
      this.jobs[Math.floor((event.offsetX - LEFT) / this.pitch)];
    canvas.tabIndex = 0;
    canvas.addEventListener("pointermove", (event) => {
      const job = at(event);
      showTip(event, job ? describeJob(job) : []);
      canvas.style.cursor = job ? "pointer" : "";
    });
    canvas.addEventListener("click", (event) => this.open(at(event)));
    canvas.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
      event.stopPropagation();
      this.open(
        this.jobs[this.jobs.findIndex((job) => this.isOpen(job)) + (event.key === "ArrowLeft" ? -1 : 1)],
      );
    });
    app.watch(
      () => [app.state],
      () => this.surface.redraw(),
    );
  }

  show(thread: number, jobs: Job[]): void {
    [this.thread, this.jobs] = [thread, jobs];
    this.surface.redraw();
  }

  private get pitch(): number {
    return Math.min((this.surface.width - LEFT - 12) / this.jobs.length, 48);
  }

  private isOpen(job: Job): boolean {
    const { stall } = this.app.state;
    return stall?.thread === this.thread && stall.start < job.to && stall.end > job.from;
  }

  private open(job: Job | undefined): void {
    if (job) this.app.openStall({ thread: this.thread, start: job.from, end: job.to });
  }

  private paint(): void {
    const { surface, jobs, pitch } = this;
    const floor = surface.height - 22;
    const deadline = jobs[jobs.length - 1]?.deadline ?? 0;
    const most = jobs.reduce((longest, job) => Math.max(longest, job.to - job.from), Math.max(deadline, 1));
    const y = (time: number): number => floor - (time / most) * (floor - 12);
    for (let time = 0, step = roundStep((most * 32) / floor); time <= most; time += step) {
      surface.box("line", LEFT, y(time), surface.width - LEFT - 12, 1);
      surface.text("dim", time === 0 ? "0" : duration(time), 10, y(time));
    }
    const labelEvery = roundStep(80 / pitch);
    jobs.forEach((job, place) => {
      const [x, width] = [LEFT + place * pitch, pitch > 3 ? pitch - 1 : pitch];
      let below = 0;
      STATES.forEach((state, index) => {
        const time = job.times[index] ?? 0;
        if (y(below) - y(below + time) >= 0.25 || (index === 0 && time > 0))
          surface.box(state, x, y(below + time), width, y(below) - y(below + time));
        below += time;
      });
      if (job.missed) surface.box("alarm", x, y(below) - 5, width, 3);
      if (this.isOpen(job)) surface.frame("text", x - 2, y(below) - 2, width + 4, floor - y(below) + 3);
      if (place % labelEvery === 0) surface.text("dim", count(job.number), x, floor + 12, surface.width - x);
    });
    if (deadline === 0) return;
    for (let x = LEFT; x < surface.width - 16; x += 8) surface.box("alarm", x, y(deadline), 4, 1);
    surface.text(
      "alarm",
      `deadline ${duration(deadline)}`,
      surface.width - 122,
      y(deadline) + (y(deadline) < 22 ? 10 : -9),
    );
  }
}

export function makeFrames(app: App): HTMLElement {
  const bar = make("div", { class: "bar" });
  const body = make("div", { class: "chart" });
  const chart = new FrameChart(app);
  const request = new LatestRequest(app, body);
  app.watch(
    () => [app.state.tab === "frames" && app.trace.details, app.state.loop, app.state.range],
    () => {
      const { details, threads, backend } = app.trace;
      if (app.state.tab !== "frames") return;
      const place = details?.loops[app.state.loop] ? app.state.loop : 0;
      const loop = details?.loops[place];
      if (!loop) {
        fill(bar);
        return fill(
          body,
          note(
            details
              ? "No loop was found. Mark each frame with SCHEDWHY_FRAME, or record with --mark-function."
              : "Looking for loops…",
          ),
        );
      }
      const choice = make(
        "select",
        { "aria-label": "Loop", "data-key": "loop" },
        ...details.loops
          .slice(0, MOST_LOOPS)
          .map((one) => make("option", {}, label(threads.get(one.thread)))),
      );
      choice.selectedIndex = place;
      choice.addEventListener("change", () => app.set({ loop: choice.selectedIndex }));
      const facts = [
        quantity(loop.count, "job"),
        loop.period > 0 && `every ${duration(loop.period)}`,
        loop.deadline > 0 && `${count(loop.misses)} late`,
        loop.boundaries === "inferred" && "inferred from the sleeps",
        loop.kept < loop.count && `only the slowest ${count(loop.kept)} are shown`,
        app.state.range && "showing those in the range",
      ];
      // Rebuilding the bar would close its open drop-down list, so a live update skips it while it has the
      // focus.
      if (!app.follows || !bar.contains(document.activeElement))
        fill(bar, choice, make("span", { class: "dim" }, facts.filter(Boolean).join(", ")));
      const { from, to } = scopeOf(app);
      const columns = Math.max(Math.floor((body.clientWidth - LEFT) / 3), 50);
      request.ask(
        (signal) => backend.lanes({ from, to, columns, lanes: [], loops: [place], markers: [] }, signal),
        (answer) => {
          if (!chart.surface.canvas.isConnected) fill(body, chart.surface.canvas);
          chart.show(loop.thread, answer.jobs[0] ?? []);
        },
      );
    },
  );
  return make("div", {}, bar, body);
}
