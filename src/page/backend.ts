import { type Lanes, unpack } from "./cells";
import type * as wire from "./types";

// A part of the trace, or else all of it.
export type Scope = Partial<wire.Span>;
export type FlameKind = "on" | "off";

// For each route, what it takes and what it gives.
interface Routes {
  outline: [Scope, wire.Outline];
  findings: [Scope, wire.Findings];
  details: [Scope, wire.Details];
  stalls: [Scope, wire.Stalls];
  lanes: [wire.LaneQuery, Lanes];
  explain: [wire.Span & { thread: number; round: number }, wire.Stall];
  object: [{ site: number }, wire.ObjectHistory];
  summary: [Scope, wire.RangeSummary];
  waits: [Scope, wire.Waits];
  links: [Scope, wire.Links];
  jobs: [Scope, wire.Jobs];
  latency: [Scope, wire.Latency];
  flows: [Scope, wire.Flows];
  path: [Scope, wire.Path];
  comparison: [Scope, wire.Comparison];
  flame: [Scope & { kind: FlameKind }, wire.Profile];
  baseline: [{ kind: FlameKind }, wire.Profile];
}
export type Route = keyof Routes;
export type Query<R extends Route> = Routes[R][0];
export type Answer<R extends Route> = Routes[R][1];

// The source of the page's data: a server, or the data embedded in an exported file.
export interface Backend {
  // Of a live capture. It is 0 for an exported file.
  readonly generation: number;
  ask<R extends Route>(route: R, query: Query<R>, signal?: AbortSignal): Promise<Answer<R>>;
}

export class Unreachable extends Error {
  constructor() {
    super(
      "The server has gone away, or cannot be reached. What is on the screen stays. If it has ended, run schedwhy view again and open the address that it prints.",
    );
  }
}

// There is no such answer, so asking again is of no use.
export class NoAnswer extends Error {}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

async function get<T>(route: string, query: object, signal?: AbortSignal): Promise<T> {
  const token = new URLSearchParams(location.search).get("token") ?? "";
  const values = Object.entries(query).map(([name, value]) => `&${name}=${String(value)}`);
  let status: number;
  let body: string;
  try {
    const response = await fetch(`api/${route}?token=${encodeURIComponent(token)}${values.join("")}`, {
      signal: signal ?? null,
    });
    status = response.status;
    body = await response.text();
  } catch {
    throw new Unreachable();
  }
  // Another run of the viewer has taken over the port.
  if (status === 403) throw new Unreachable();
  if (status === 410) throw new NoAnswer(body.trim());
  if (status !== 200) throw new Error(body.trim());
  return JSON.parse(body) as T;
}

// The server keeps the generation that each page shows.
const PAGE = Math.ceil(Math.random() * 2 ** 48);

export const askStatus = (generation = 0, isHeld = false): Promise<wire.Status> =>
  get("news", { page: PAGE, generation, held: Number(isHeld) });

export class Server implements Backend {
  constructor(readonly generation: number) {}

  async ask<R extends Route>(route: R, query: Query<R>, signal?: AbortSignal): Promise<Answer<R>> {
    const answer = await get<Answer<R>>(route, { generation: this.generation, ...query }, signal);
    return route === "lanes" ? unpack(answer as unknown as wire.WireLanes) : answer;
  }
}
