// The user's choices, and their form in the address, by which a view can be reloaded or shared.
import type { FlameKind } from "./backend";
import type { Span, ThreadRange } from "./types";

export const TABS = [
  "threads",
  "frames",
  "latency",
  "flame",
  "waits",
  "graph",
  "flows",
  "path",
  "compare",
] as const;
export type Tab = (typeof TABS)[number];

// What is being explained, at the side and in the first lanes.
export type Focus =
  | { kind: "finding"; place: number }
  | ({ kind: "stall" } & ThreadRange)
  | { kind: "object"; site: number }
  | { kind: "flow"; route: number; place: number }
  | { kind: "link"; waiters: number[]; enders: number[] }
  | { kind: "path" };

export interface State {
  view: Span;
  range: Span | null;
  focus: Focus | null;
  pins: number[];
  toggled: number[]; // processes that the user has expanded or collapsed
  search: string;
  tab: Tab;
  sort: string; // a column's name; a leading "-" puts the smallest first
  waitSort: string;
  loop: { thread: number; index: number } | null;
  flame: FlameKind;
  compared: FlameKind | null; // the stacks that the comparison shows instead of its text
  scroll: number;
  panelHeight: number; // 0 for the usual one
  held: number | null; // the generation of a live capture, unless the page follows it
}

const numbers = (...list: number[]): string => list.map(Math.round).join(",");

function partsOfFocus(focus: Focus | null): Record<string, string> {
  switch (focus?.kind) {
    case "finding":
      return { finding: numbers(focus.place + 1) };
    case "stall":
      return { stall: numbers(focus.thread, focus.start, focus.end) };
    case "object":
      return { object: numbers(focus.site) };
    case "flow":
      return { flow: numbers(focus.route, focus.place) };
    case "link":
      return { waiters: numbers(...focus.waiters), enders: numbers(...focus.enders) };
    case "path":
      return { path: "1" };
    default:
      return {};
  }
}

export function toAddress(state: State, whole: Span): string {
  const { view, range, loop } = state;
  const parts = {
    held: state.held === null ? "" : numbers(state.held),
    view: view.from === whole.from && view.to === whole.to ? "" : numbers(view.from, view.to),
    range: range ? numbers(range.from, range.to) : "",
    ...partsOfFocus(state.focus),
    pins: numbers(...state.pins),
    toggled: numbers(...state.toggled),
    search: encodeURIComponent(state.search),
    tab: state.tab === "threads" ? "" : state.tab,
    sort: state.sort,
    waitsort: state.waitSort,
    loop: loop ? numbers(loop.thread, loop.index) : "",
    flame: state.flame === "off" ? "off" : "",
    compared: state.compared ?? "",
    scroll: state.scroll > 0 ? numbers(state.scroll) : "",
    panel: state.panelHeight > 0 ? numbers(state.panelHeight) : "",
  };
  return `#${Object.entries(parts)
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}=${value}`)
    .join("&")}`;
}

const listIn = (address: string, name: string): number[] =>
  (new URLSearchParams(address.slice(1)).get(name)?.split(",") ?? [])
    .map(Number)
    .filter(Number.isSafeInteger);

export const heldIn = (address: string): number | null => listIn(address, "held")[0] ?? null;

function spanIn([from = 0, to = 0]: number[], whole: Span): Span | null {
  const kept = { from: Math.max(from, whole.from), to: Math.min(to, whole.to) };
  return kept.to > kept.from ? kept : null;
}

function focusIn(list: (name: string) => number[], whole: Span): Focus | null {
  const [[finding], [site], [route, place = 0]] = [list("finding"), list("object"), list("flow")];
  const [thread = 0, ...ends] = list("stall");
  const stall = spanIn(ends, whole);
  if (finding) return { kind: "finding", place: finding - 1 };
  if (stall) return { kind: "stall", thread, start: stall.from, end: stall.to };
  if (site) return { kind: "object", site };
  if (route !== undefined) return { kind: "flow", route, place };
  if (list("waiters").length > 0) return { kind: "link", waiters: list("waiters"), enders: list("enders") };
  return list("path").length > 0 ? { kind: "path" } : null;
}

export function fromAddress(address: string, whole: Span): State {
  const values = new URLSearchParams(address.slice(1));
  const list = (name: string): number[] => listIn(address, name);
  const column = (name: string): string => /^-?\w+$/.exec(values.get(name) ?? "")?.[0] ?? "";
  const [thread, index = 0] = list("loop");
  return {
    view: spanIn(list("view"), whole) ?? { from: whole.from, to: whole.to },
    range: spanIn(list("range"), whole),
    focus: focusIn(list, whole),
    pins: list("pins"),
    toggled: list("toggled"),
    search: values.get("search") ?? "",
    tab: TABS.find((tab) => tab === values.get("tab")) ?? "threads",
    sort: column("sort"),
    waitSort: column("waitsort"),
    loop: thread === undefined ? null : { thread, index },
    flame: values.get("flame") === "off" ? "off" : "on",
    compared: (["on", "off"] as const).find((kind) => kind === values.get("compared")) ?? null,
    scroll: list("scroll")[0] ?? 0,
    panelHeight: list("panel")[0] ?? 0,
    held: heldIn(address),
  };
}
