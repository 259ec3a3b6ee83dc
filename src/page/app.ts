import { type AnyQuestion, Requests } from "./requests";
import { type Scene, type Trace, areSame, follows } from "./scene";
import { type Focus, type State, fromAddress, heldIn, toAddress } from "./state";
import type { Span, ThreadRange } from "./types";

const SHORTEST_VIEW = 200;
const FOLLOWED_TIME = 5e9;
// Browsers limit how often a page may rewrite its address.
const ADDRESS_DELAY = 80;

export function newestOf({ outline: { from, to } }: Trace): Span {
  return { from: Math.max(from, to - FOLLOWED_TIME), to };
}

// The present scene. Every change goes through it, and from here to the address, the requests and the watchers.
export class App implements Scene {
  state: State;
  viewport = { width: 0, height: 0 };
  outage = ""; // why the server cannot be reached
  readonly requests: Requests;
  private readonly listeners: (() => void)[] = [];
  private addressTimer = 0;

  constructor(
    public trace: Trace,
    questions: AnyQuestion[],
    address: string,
  ) {
    this.requests = new Requests(questions, () => this.notify());
    this.state = fromAddress(address, trace.outline);
    if (follows(this)) this.state.view = newestOf(trace);
    addEventListener("hashchange", ({ newURL }) => this.restore(new URL(newURL).hash));
  }

  // Calls `render` now, and whenever one of its inputs has changed.
  watch(inputs: () => unknown[], render: () => void): void {
    let last: unknown[] | null = null;
    const check = (): void => {
      const now = inputs();
      if (last && areSame(now, last)) return;
      last = now;
      render();
    };
    this.listeners.push(check);
    check();
  }

  notify(): void {
    this.requests.update(this);
    for (const listener of this.listeners) listener();
  }

  // Choosing a time or a focus holds a live view.
  set(change: Partial<State>): void {
    const holds = follows(this) && (change.view ?? change.focus ?? change.range);
    this.show(this.trace, {
      ...this.state,
      ...(holds && { held: this.trace.backend.generation }),
      ...change,
    });
  }

  // The same, as a step that the browser's Back undoes.
  go(change: Partial<State>): void {
    const before = this.address;
    this.writeAddress();
    this.set(change);
    if (this.address !== before) history.pushState(null, "", this.address);
  }

  show(trace: Trace, state: State): void {
    [this.trace, this.state] = [trace, state];
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => this.writeAddress(), ADDRESS_DELAY);
    this.notify();
  }

  // A view that follows has no lasting times or thread numbers.
  get address(): string {
    const { outline } = this.trace;
    const fleeting = follows(this) && { view: outline, pins: [], toggled: [], loop: null };
    return toAddress({ ...this.state, ...fleeting }, outline);
  }

  followOrHold(): void {
    if (follows(this)) this.set({ held: this.trace.backend.generation });
    else if (this.trace.isLive)
      this.set({ held: null, focus: null, range: null, view: newestOf(this.trace) });
  }

  fit(view: Span): Span {
    const { from, to } = this.trace.outline;
    const length = Math.min(Math.max(Math.round(view.to - view.from), SHORTEST_VIEW), to - from);
    const start = Math.min(Math.max(Math.round(view.from), from), to - length);
    return { from: start, to: start + length };
  }

  around({ start, end }: ThreadRange): Span {
    const margin = 0.6 * (end - start);
    return this.fit({ from: start - margin, to: end + margin });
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

  open(focus: Focus, view = this.state.view): void {
    this.go({ focus, view, scroll: 0 });
  }

  openStall(target: ThreadRange, view = this.around(target)): void {
    const { from, to } = this.trace.outline;
    const [start, end] = [Math.max(target.start, from), Math.min(target.end, to)];
    if (end > start) this.open({ kind: "stall", thread: target.thread, start, end }, view);
  }

  toggle(list: "pins" | "toggled", id: number): void {
    const now = this.state[list];
    this.set({ [list]: now.includes(id) ? now.filter((other) => other !== id) : [...now, id] });
  }

  private writeAddress(): void {
    if (this.address !== (location.hash || "#")) history.replaceState(null, "", this.address);
  }

  private restore(address: string): void {
    const { trace, state } = this;
    const held = trace.isLive ? heldIn(address) : null;
    // The address is about another generation, which the page gets when it starts.
    if (held !== null && held !== trace.backend.generation) {
      clearTimeout(this.addressTimer);
      return location.reload();
    }
    const { pins, toggled, loop } = state;
    const fleeting = trace.isLive && held === null && { view: newestOf(trace), pins, toggled, loop };
    // What is equal stays the same object, so that nothing is rebuilt for it.
    const changes = Object.entries({ ...fromAddress(address, trace.outline), held, ...fleeting }).filter(
      ([key, value]) => JSON.stringify(value) !== JSON.stringify(state[key as keyof State]),
    );
    this.show(trace, { ...state, ...Object.fromEntries(changes) });
  }
}
