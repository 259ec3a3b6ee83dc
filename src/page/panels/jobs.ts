// The jobs of one loop: their chart, the slow ones beside the usual ones, and the slowest.
import type { App } from "../app";
import { type Child, amount, button, dim, fill, make, note, shares } from "../dom";
import { count, duration, listOf, quantity, seconds } from "../format";
import { chosenLoop, details, jobBars, jobs, membersOfLoop } from "../questions";
import type { JobContrast, LoopReport } from "../types";
import { JobChart, type ThreadJob } from "./job_chart";
import { makeBar, makeScope, notesOf, scrolling, showAnswer } from "./panel";

const MOST_DIFFERENCES = 6;
const BOUNDARIES: Record<string, string> = {
  inferred: "inferred from the sleeps",
  idle: "between idle waits",
};

function pairOf(name: string, ink: string, slow: number, usual: number | null, whole: number): HTMLElement {
  const side = (which: string, time: number | null): Child[] => [
    dim(which),
    shares(whole, [[ink, time ?? 0]]),
    amount(time === null ? "?" : duration(time)),
  ];
  return make(
    "div",
    { class: "pair" },
    make("div", {}, name),
    ...side("slow", slow),
    ...side("median", usual),
  );
}

function contrastOf({ text, slow_ns, median_ns, differences }: JobContrast): Child[] {
  const pairs = differences.slice(0, MOST_DIFFERENCES).map((one) => {
    const name =
      one.by === "state" ? (one.name ?? "") : listOf([one.kind ?? one.by, one.name ?? one.call], " ");
    return pairOf(
      name,
      one.state === "sleeping" ? "waiting" : (one.state ?? "marker"),
      one.slow_ns,
      one.median_ns,
      slow_ns,
    );
  });
  return [
    make("h3", {}, "Slow beside usual"),
    make("p", {}, text),
    pairOf("the whole job", "stopped", slow_ns, median_ns, slow_ns),
    ...pairs,
  ];
}

function slowestOf(app: App, { slowest }: LoopReport): Child[] {
  const items = slowest.map((job) =>
    button(
      { class: "quiet entry", "data-key": `job-${job.thread}-${job.number}` },
      () => app.openStall(job),
      amount(duration(job.duration_ns)),
      make("span", job.missed ? { class: "alarm" } : {}, `job ${job.number}${job.missed ? ", late" : ""}`),
      dim(seconds(job.start)),
    ),
  );
  return [make("h3", {}, "The slowest"), ...items];
}

function factsOf(app: App, loop: LoopReport): string {
  const all = details.answer(app)?.loops ?? [];
  const isCut = membersOfLoop(app).some((place) => (all[place]?.kept ?? 0) < (all[place]?.count ?? 0));
  const leftOut = jobs.latest(app)?.answer.left_out ?? 0;
  return listOf([
    quantity(loop.count, "job"),
    loop.period > 0 && `every ${duration(loop.period)}`,
    loop.deadline > 0 && `${count(loop.misses)} late`,
    BOUNDARIES[loop.boundaries],
    isCut && "only the slowest are drawn",
    leftOut > 0 && `${quantity(leftOut, "smaller loop")} not listed`,
  ]);
}

function barsOf(app: App): ThreadJob[] {
  const { query, answer } = jobBars.latest(app) ?? {};
  const members = membersOfLoop(app);
  const loops = details.answer(app)?.loops ?? [];
  return (query?.loops ?? []).flatMap((loop, place) =>
    members.includes(loop)
      ? (answer?.jobs[place] ?? []).map((job) => ({ ...job, thread: loops[loop]?.thread ?? 0 }))
      : [],
  );
}

// Rebuilding the options would close the open list, so that is done only when they differ.
function makeLoopChoice(app: App): HTMLElement {
  const select = make("select", { "aria-label": "Loop" });
  const loops = (): LoopReport[] => jobs.latest(app)?.answer.loops ?? [];
  const keyOf = ({ threads, index }: LoopReport): string =>
    `${app.trace.threads.get(threads[0] ?? 0)?.tid ?? ""},${index}`;
  select.addEventListener("change", () => {
    const loop = loops().find((one) => keyOf(one) === select.value);
    if (loop) app.set({ loop: { thread: loop.threads[0] ?? 0, index: loop.index } });
  });
  app.watch(
    () => [jobs.latest(app), chosenLoop(app)],
    () => {
      const options = loops().map(
        (loop) =>
          new Option(listOf([loop.title, loop.boundaries === "idle" && BOUNDARIES.idle]), keyOf(loop)),
      );
      const summaryOf = (some: HTMLOptionElement[]): string =>
        some
          .map(({ value, text }) => value + text)
          .sort()
          .join();
      if (summaryOf(options) !== summaryOf([...select.options])) fill(select, ...options);
      const chosen = chosenLoop(app);
      select.hidden = !chosen;
      if (chosen && select.value !== keyOf(chosen)) select.value = keyOf(chosen);
    },
  );
  return select;
}

export function makeJobs(app: App): HTMLElement[] {
  const chart = new JobChart(app);
  const facts = make("span", { class: "figures" });
  const [picture, contrast, slowest] = [
    make("div", { class: "chart" }, chart.surface.canvas),
    scrolling("beside contrast"),
    scrolling("beside outliers"),
  ];
  app.watch(
    () => [chosenLoop(app), jobBars.latest(app), details.answer(app)],
    () => {
      const loop = chosenLoop(app);
      fill(facts, loop && factsOf(app, loop));
      chart.show(barsOf(app), loop?.slowest ?? []);
    },
  );
  const render = (): Child[] => {
    const loop = chosenLoop(app);
    if (!loop)
      return [
        note("No job was found here. Mark each frame with SCHEDWHY_FRAME, or record with --mark-function."),
      ];
    fill(contrast, ...(loop.slow_jobs ? contrastOf(loop.slow_jobs) : []), ...notesOf(loop.notes));
    fill(slowest, ...slowestOf(app, loop));
    return loop.slow_jobs || loop.notes.length > 0 ? [picture, contrast, slowest] : [picture, slowest];
  };
  const body = showAnswer(app, make("div", { class: "split" }), {
    tab: "frames",
    question: jobs,
    inputs: () => [app.state.loop],
    render,
  });
  return [makeBar(makeLoopChoice(app), facts, makeScope(app)), body];
}
