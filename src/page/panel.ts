import type { App } from "./app";
import { type Child, button, fill, make, note } from "./dom";
import { duration, seconds } from "./format";
import type { Span } from "./types";

// The range that was dragged, or else the whole trace.
export const scopeOf = (app: App): Span => app.state.range ?? app.trace.outline;

export function scopeLine(app: App): Child[] {
  const { range } = app.state;
  if (!range) return [make("span", { class: "dim" }, "The whole trace. Drag across the lanes for a part.")];
  const step = (range.to - range.from) / 100;
  return [
    make(
      "strong",
      {},
      `${duration(range.to - range.from)} from ${seconds(range.from, step)} to ${seconds(range.to, step)}`,
    ),
    button({ "data-key": "zoom" }, () => app.set({ view: app.fit(range) }), "Zoom to it"),
    button({}, () => app.set({ range: null }), "Clear"),
  ];
}

// Sends a request once the user has stopped dragging, and shows only the answer to the latest request.
export class LatestRequest {
  private last: AbortController | null = null;

  constructor(
    private readonly app: App,
    private readonly place: HTMLElement,
  ) {}

  cancel(): void {
    this.last?.abort();
    this.place.setAttribute("aria-busy", "false");
  }

  ask<T>(question: (signal: AbortSignal) => Promise<T>, show: (answer: T) => void): void {
    this.cancel();
    const { signal } = (this.last = new AbortController());
    this.place.setAttribute("aria-busy", "true");
    const settle = (act: () => void): void => {
      if (signal.aborted) return;
      act();
      this.place.setAttribute("aria-busy", "false");
    };
    setTimeout(() => {
      if (signal.aborted) return;
      question(signal).then(
        (answer) => settle(() => show(answer)),
        (error: unknown) => settle(() => fill(this.place, note(this.app.fail(error)))),
      );
    }, 100);
  }
}
