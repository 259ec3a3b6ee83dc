import type { App, Trace } from "./app";
import { type Arrow, type Cell, type Job, MIXED, type Marker } from "./cells";
import type { LaneQuery } from "./types";

// Keeps the contents of the lanes on the screen up to date, with at most one request in flight.
export class LaneLoader {
  cells = new Map<number, Cell[]>();
  jobs = new Map<number, Job[]>();
  markers = new Map<number, Marker[]>();
  arrows: Arrow[] | null = null; // null where there are too many
  private wanted: LaneQuery | null = null;
  private wantedKey = "";
  private trace: Trace | null = null;
  private answered: Trace | null = null;
  private isAsking = false;
  private sharpening: AbortController | null = null;

  constructor(
    private readonly app: App,
    private readonly onAnswer: () => void,
  ) {}

  get isCurrent(): boolean {
    return !this.isAsking && this.wanted === null;
  }

  // False just after a live capture has moved on, when the lanes have other numbers.
  get isOfThisTrace(): boolean {
    return this.answered === this.app.trace;
  }

  // Whether most intervals can be told apart, so that an arrow has something to point at.
  get isSharp(): boolean {
    const all = [...this.cells.values()].flat();
    return all.filter((cell) => cell.state === MIXED).length <= 100;
  }

  want(query: LaneQuery): void {
    const key = JSON.stringify(query);
    if (key === this.wantedKey && this.trace === this.app.trace) return;
    [this.wanted, this.wantedKey, this.trace] = [query, key, this.app.trace];
    this.sharpening?.abort();
    if (!this.isAsking) void this.ask();
  }

  private async ask(): Promise<void> {
    this.isAsking = true;
    while (this.wanted && this.app.problem === "") {
      const query = this.wanted;
      this.wanted = null;
      if ((await this.load(query)) && !this.wanted) this.sharpen(query);
    }
    this.isAsking = false;
    this.onAnswer();
  }

  // Asks for a slower, exact answer once the view has stopped moving.
  private sharpen(query: LaneQuery): void {
    const { signal } = (this.sharpening = new AbortController());
    setTimeout(() => {
      if (!signal.aborted) void this.load({ ...query, patient: true }, signal);
    }, 300);
  }

  private async load(query: LaneQuery, signal?: AbortSignal): Promise<boolean> {
    const { trace } = this.app;
    try {
      const answer = await trace.backend.lanes(query, signal);
      const byKey = <T>(keys: number[], lists: T[][]): Map<number, T[]> =>
        new Map(keys.map((key, place) => [key, lists[place] ?? []]));
      this.cells = byKey(query.lanes, answer.lanes);
      this.jobs = byKey(query.loops, answer.jobs);
      this.markers = byKey(query.markers, answer.markers);
      this.arrows = answer.hasArrows ? answer.arrows : null;
      this.answered = trace;
      this.onAnswer();
      return answer.couldBeSharper;
    } catch (error) {
      this.app.fail(error);
      return false;
    }
  }
}
