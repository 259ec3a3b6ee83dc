// The user's choices. They are stored in the URL, so that a view can be reloaded or shared.
import type { Span, ThreadRange } from "./types";

export const TABS = ["threads", "frames", "latency", "flame"] as const;
export type Tab = (typeof TABS)[number];

export interface State {
  view: Span;
  range: Span | null;
  stall: ThreadRange | null;
  pins: number[];
  toggled: number[]; // processes that the user has expanded or collapsed
  search: string;
  tab: Tab;
  sort: string; // a column's name; a leading "-" puts the smallest first
  loop: number;
  offCore: boolean;
  scroll: number;
}

export function toAddress(state: State, whole: Span): string {
  const { view, range, stall } = state;
  const numbers = (...list: number[]): string => list.map(Math.round).join(",");
  const parts = {
    view: view.from === whole.from && view.to === whole.to ? "" : numbers(view.from, view.to),
    range: range ? numbers(range.from, range.to) : "",
    stall: stall ? numbers(stall.thread, stall.start, stall.end) : "",
    pins: numbers(...state.pins),
    toggled: numbers(...state.toggled),
    search: encodeURIComponent(state.search),
    tab: state.tab === "threads" ? "" : state.tab,
    sort: state.sort,
    loop: state.loop > 0 ? numbers(state.loop) : "",
    flame: state.offCore ? "off" : "",
    scroll: state.scroll > 0 ? numbers(state.scroll) : "",
  };
  return `#${Object.entries(parts)
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}=${value}`)
    .join("&")}`;
}

export function fromAddress(address: string, whole: Span): State {
  const values = new URLSearchParams(address.slice(1));
  const numbers = (name: string): number[] =>
    (values.get(name)?.split(",") ?? []).map(Number).filter(Number.isSafeInteger);
  const span = ([from = 0, to = 0]: number[]): Span | null => {
    const kept = { from: Math.max(from, whole.from), to: Math.min(to, whole.to) };
    return kept.to > kept.from ? kept : null;
  };
  const [thread = 0, ...ends] = numbers("stall");
  const stall = span(ends);
  return {
    view: span(numbers("view")) ?? { from: whole.from, to: whole.to },
    range: span(numbers("range")),
    stall: stall && { thread, start: stall.from, end: stall.to },
    pins: numbers("pins"),
    toggled: numbers("toggled"),
    search: values.get("search") ?? "",
    tab: TABS.find((tab) => tab === values.get("tab")) ?? "threads",
    sort: /^-?\w+$/.exec(values.get("sort") ?? "")?.[0] ?? "",
    loop: numbers("loop")[0] ?? 0,
    offCore: values.get("flame") === "off",
    scroll: numbers("scroll")[0] ?? 0,
  };
}
