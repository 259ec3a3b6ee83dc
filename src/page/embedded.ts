// The backend of an exported page. It only cuts and sums the answers that the file holds.
import { type Answer, type Backend, NoAnswer, type Query, type Route, type Scope } from "./backend";
import { type Cell, type Lanes, MIXED, firstFrom, unpack, within } from "./cells";
import { largest, mergeCells, mergeJobs, overlap, queueWaits, rowOfSpan } from "./embedded_sums";
import type * as wire from "./types";

type OrError<T> = T | { error: string };
type Panel = "stalls" | "waits" | "links" | "jobs" | "latency" | "flows" | "path" | "comparison";

export interface Data {
  outline: wire.Outline;
  findings: wire.Findings;
  details: wire.Details;
  stalls: wire.Stall[];
  lanes: wire.WireLanes;
  panels: { [R in Panel]: OrError<Answer<R>> };
  objects: OrError<wire.ObjectHistory>[];
  baseline_flames: [on: OrError<wire.Profile>, off: OrError<wire.Profile>];
  stacks: wire.Profile & { pieces: number[][] };
  notice: string;
}

const USE_VIEW = "For any other, open the trace with schedwhy view.";
const ONLY_WHOLE = "This file has these figures only for the whole trace, and not for the range.";

function known<T extends object>(answer: OrError<T>): T {
  if ("error" in answer) throw new NoAnswer(answer.error);
  return answer;
}

const spanOf = ({ from, to }: Scope): wire.Span | null =>
  from === undefined || to === undefined ? null : { from, to };

const reaches = ({ start, end }: wire.ThreadRange, span: wire.Span): boolean =>
  overlap({ from: start, to: end }, span) > 0;

export class Embedded implements Backend {
  readonly generation = 0;
  private readonly all: Lanes;
  private readonly throttled: number;
  private readonly routes: { [R in Route]: (query: Query<R>) => Answer<R> };

  constructor(private readonly data: Data) {
    const { panels } = data;
    this.all = unpack(data.lanes);
    this.throttled = data.outline.details.indexOf("throttled");
    const ofWhole = <T extends { notes: string[] }>(answer: T, scope: Scope): T =>
      spanOf(scope) ? { ...answer, notes: [ONLY_WHOLE, ...answer.notes] } : answer;
    this.routes = {
      outline: () => data.outline,
      findings: () => data.findings,
      details: () => data.details,
      stalls: () => known(panels.stalls),
      flows: () => known(panels.flows),
      path: () => known(panels.path),
      comparison: () => known(panels.comparison),
      baseline: ({ kind }) => known(data.baseline_flames[kind === "on" ? 0 : 1]),
      waits: (scope) => ofWhole(known(panels.waits), scope),
      links: (scope) => ofWhole(known(panels.links), scope),
      jobs: (scope) => this.jobs(spanOf(scope)),
      latency: (scope) => this.latency(spanOf(scope)),
      summary: (scope) => this.summary(spanOf(scope) ?? data.outline),
      flame: (query) => this.flame(spanOf(query) ?? data.outline, query.kind === "off"),
      lanes: (query) => this.lanes(query),
      explain: (query) => this.explain(query.thread, query),
      object: ({ site }) => this.object(site),
    };
  }

  ask<R extends Route>(route: R, query: Query<R>): Promise<Answer<R>> {
    return new Promise((resolve) => resolve(this.routes[route](query)));
  }

  private cellsOf(lane: number, span: wire.Span): Cell[] {
    return within(this.all.lanes[lane] ?? [], span);
  }

  private isBlurred(span: wire.Span): boolean {
    return this.data.findings.rows.some(({ id }) =>
      this.cellsOf(id, span).some((cell) => cell.state === MIXED),
    );
  }

  private lanes(query: wire.LaneQuery): Lanes {
    const grain = (query.to - query.from) / query.columns;
    const shown = new Set(query.lanes);
    return {
      ...this.all,
      lanes: query.lanes.map((lane) => mergeCells(this.cellsOf(lane, query), grain)),
      jobs: query.loops.map((loop) => mergeJobs(within(this.all.jobs[loop] ?? [], query), grain)),
      markers: query.markers.map((place) => {
        const row = this.all.markers[place] ?? [];
        return row.slice(Math.max(firstFrom(row, query.from) - 1, 0), firstFrom(row, query.to) + 1);
      }),
      arrows: this.all.arrows.filter(
        ({ time, thread }) => time >= query.from && time < query.to && shown.has(thread),
      ),
    };
  }

  private summary(span: wire.Span): wire.RangeSummary {
    const { outline, findings } = this.data;
    if (span.from <= outline.from && span.to >= outline.to)
      return { rows: findings.rows, approximate: false };
    const rows = findings.rows.map((whole) =>
      rowOfSpan(whole, this.cellsOf(whole.id, span), span, this.throttled),
    );
    return { rows: rows.filter((row) => row.lifetime_ns > 0), approximate: this.isBlurred(span) };
  }

  private latency(span: wire.Span | null): wire.Latency {
    const whole = known(this.data.panels.latency);
    if (!span) return whole;
    const waits = this.data.findings.rows.flatMap(({ id }) =>
      queueWaits(this.cellsOf(id, span), span, this.throttled),
    );
    return {
      // The range can cut a wait to less than the first bar.
      histogram: whole.histogram.map((bar, place) => ({
        ...bar,
        count: waits.filter((wait) => (place === 0 || wait >= bar.from_ns) && wait < bar.to_ns).length,
      })),
      p50: null,
      p99: null,
      worst: largest(waits),
      outliers: whole.outliers.filter((wait) => reaches(wait, span)),
      approximate: this.isBlurred(span),
    };
  }

  private jobs(span: wire.Span | null): wire.Jobs {
    const whole = known(this.data.panels.jobs);
    if (!span) return whole;
    const loops = whole.loops.map((report) => {
      const members = [...this.data.details.loops.entries()].filter(
        ([, loop]) => loop.index === report.index && report.threads.includes(loop.thread),
      );
      if (members.some(([, loop]) => loop.kept < loop.count)) return { ...report, notes: [ONLY_WHOLE] };
      const jobs = members.flatMap(([place]) => within(this.all.jobs[place] ?? [], span));
      return {
        ...report,
        count: jobs.length,
        misses: jobs.filter((job) => job.missed).length,
        notes: report.slow_jobs ? ["This file compares slow and usual jobs only for the whole trace."] : [],
        slow_jobs: null,
        slowest: report.slowest.filter((job) => reaches(job, span)),
      };
    });
    return { ...whole, loops: loops.filter((loop) => loop.count > 0) };
  }

  private flame(span: wire.Span, offCore: boolean): wire.Profile {
    const { stacks, pieces, weighs_time } = this.data.stacks;
    const weights = new Map<number, number>();
    for (const [from = 0, to = 0, weight = 0, stack = 0, isWait = 0] of pieces) {
      if ((isWait === 1) !== offCore) continue;
      const share =
        to > from ? overlap({ from, to }, span) / (to - from) : Number(from >= span.from && from < span.to);
      if (share > 0) weights.set(stack, (weights.get(stack) ?? 0) + share * weight);
    }
    return {
      ...this.data.stacks,
      weighs_time: weighs_time || offCore,
      stacks: [...weights].map(([stack, weight]) => [weight, ...(stacks[stack] ?? [])]),
    };
  }

  // For a wait inside a slow job, the file may have the explanation of that job.
  private explain(thread: number, { from, to }: wire.Span): wire.Stall {
    const [shortest] = this.data.stalls
      .filter((one) => one.thread === thread && one.start <= from && one.end >= to)
      .sort((one, other) => one.duration_ns - other.duration_ns);
    if (shortest) return shortest;
    throw new NoAnswer(
      `This file has explanations only for the findings, the longest waits and the slowest jobs. ${USE_VIEW}`,
    );
  }

  private object(site: number): wire.ObjectHistory {
    const found = this.data.objects.find((one) => "sites" in one && one.sites.includes(site));
    if (found) return known(found);
    throw new NoAnswer(`This file has only the objects of the findings, and the chief locks. ${USE_VIEW}`);
  }
}
