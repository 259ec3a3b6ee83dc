import { type Backend, NoLongerKept, ServerGone } from "./backend";
import { type State, fromAddress, toAddress } from "./state";
import type { Details, Findings, Outline, Span, Stall, ThreadRange, Thread } from "./types";

// The parts of one trace's data that the backend has sent so far.
export class Trace {
  readonly threads: Map<number, Thread>;
  findings: Findings | null = null;
  details: Details | null = null;

  constructor(
    readonly backend: Backend,
    readonly outline: Outline,
  ) {
    this.threads = new Map(outline.threads.map((thread) => [thread.id, thread]));
  }
}

const SHORTEST_VIEW = 200;

// What all parts of the page share. They change it through `set`, and are then notified.
export class App {
  state: State;
  explained: Stall | Error | null = null; // of `state.stall`
  follows = false; // a live capture
  problem = "";
  private readonly listeners: (() => void)[] = [];
  private explaining: AbortController | null = null;
  private addressTimer = 0;

  constructor(
    public trace: Trace,
    readonly isLive: boolean,
  ) {
    this.state = fromAddress(isLive ? "" : location.hash, trace.outline);
    this.follows = isLive;
    this.explain();
    addEventListener("hashchange", ({ newURL }) => {
      // Only the values that differ are set, since a part of the page is rebuilt whenever its input is a new
      // object.
      const changes = Object.entries(fromAddress(new URL(newURL).hash, this.trace.outline)).filter(
        ([key, value]) => JSON.stringify(value) !== JSON.stringify(this.state[key as keyof State]),
      );
      this.set(Object.fromEntries(changes));
    });
  }

  // Calls `render` now, and whenever one of its inputs has changed.
  watch(inputs: () => unknown[], render: () => void): void {
    let last: unknown[] | null = null;
    const check = (): void => {
      const now = inputs();
      if (last && now.every((input, place) => input === last?.[place])) return;
      last = now;
      render();
    };
    this.listeners.push(check);
    check();
  }

  notify(): void {
    for (const listener of this.listeners) listener();
  }

  set(change: Partial<State>): void {
    this.state = { ...this.state, ...change };
    if (change.stall !== undefined) this.explain();
    if (change.view ?? change.stall ?? change.range) this.follows = false;
    clearTimeout(this.addressTimer);
    if (!this.isLive)
      this.addressTimer = setTimeout(
        () => history.replaceState(null, "", toAddress(this.state, this.trace.outline)),
        80,
      );
    this.notify();
  }

  get isUntouched(): boolean {
    return toAddress(this.state, this.trace.outline) === "#";
  }

  fit(view: Span): Span {
    const { from, to } = this.trace.outline;
    const length = Math.min(Math.max(Math.round(view.to - view.from), SHORTEST_VIEW), to - from);
    const start = Math.min(Math.max(Math.round(view.from), from), to - length);
    return { from: start, to: start + length };
  }

  zoom(factor: number, around = (this.state.view.from + this.state.view.to) / 2): void {
    const { from, to } = this.state.view;
    const scale = Math.max(factor, SHORTEST_VIEW / (to - from));
    this.set({
      view: this.fit({ from: around - (around - from) * scale, to: around + (to - around) * scale }),
    });
  }

  pan(share: number): void {
    const { from, to } = this.state.view;
    this.set({ view: this.fit({ from: from + share * (to - from), to: to + share * (to - from) }) });
  }

  openStall(target: ThreadRange): void {
    const { from, to } = this.trace.outline;
    const stall = {
      thread: target.thread,
      start: Math.max(target.start, from),
      end: Math.min(target.end, to),
    };
    const margin = 0.6 * (stall.end - stall.start);
    this.set({ stall, scroll: 0, view: this.fit({ from: stall.start - margin, to: stall.end + margin }) });
  }

  toggle(list: "pins" | "toggled", id: number): void {
    const now = this.state[list];
    this.set({ [list]: now.includes(id) ? now.filter((other) => other !== id) : [...now, id] });
  }

  matches(thread: Thread): boolean {
    const wanted = this.state.search.trim().toLowerCase();
    return (
      thread.name.toLowerCase().includes(wanted) ||
      [thread.tid, thread.pid].some((id) => String(id) === wanted)
    );
  }

  // Handles a failed request. Returns the text to show in place of the answer.
  fail(error: unknown): string {
    if (error instanceof DOMException && error.name === "AbortError") return "";
    const words = error instanceof Error ? error.message : String(error);
    if (error instanceof NoLongerKept) this.follows = true;
    if (error instanceof ServerGone) this.problem = words;
    this.notify();
    return words;
  }

  // The server knows more about a stall once it has the findings and the loops. The explanation on the screen
  // stays until a different one arrives.
  refreshExplanation(): void {
    this.explaining?.abort();
    const { stall } = this.state;
    if (!stall) return;
    const { signal } = (this.explaining = new AbortController());
    const show = (answer: Stall | Error): void => {
      if (signal.aborted || JSON.stringify(answer) === JSON.stringify(this.explained)) return;
      this.explained = answer;
      this.notify();
    };
    this.trace.backend
      .explain(stall, signal)
      .then(show, (error: unknown) => show(new Error(this.fail(error))));
  }

  private explain(): void {
    this.explained = null;
    this.refreshExplanation();
  }
}
