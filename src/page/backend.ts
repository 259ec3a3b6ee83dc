import { type Lanes, unpack } from "./cells";
import type {
  Details,
  Findings,
  LaneQuery,
  Status,
  Outline,
  Profile,
  RangeSummary,
  Span,
  Stall,
  ThreadRange,
  WireLanes,
} from "./types";

// The source of the page's data: a server, or the data embedded in an exported file.
export interface Backend {
  outline(): Promise<Outline>;
  findings(): Promise<Findings>;
  details(): Promise<Details>;
  lanes(query: LaneQuery, signal?: AbortSignal): Promise<Lanes>;
  summary(span: Span, signal?: AbortSignal): Promise<RangeSummary>;
  flame(span: Span, offCore: boolean, signal?: AbortSignal): Promise<Profile>;
  explain(target: ThreadRange, signal?: AbortSignal): Promise<Stall>;
}

export class ServerGone extends Error {
  constructor() {
    super(
      "The server has gone away. What is on the screen stays; to go on, run schedwhy view again and open the address that it prints.",
    );
  }
}

export class NoLongerKept extends Error {}

type Values = Record<string, string | number | number[]>;

async function ask<T>(route: string, values: Values, signal?: AbortSignal): Promise<T> {
  const token = new URLSearchParams(location.search).get("token") ?? "";
  const query = Object.entries(values)
    .map(([name, value]) => `&${name}=${String(value)}`)
    .join("");
  let status: number;
  let body: string;
  try {
    const response = await fetch(`api/${route}?token=${encodeURIComponent(token)}${query}`, {
      signal: signal ?? null,
    });
    status = response.status;
    body = await response.text();
  } catch (error) {
    throw signal?.aborted ? error : new ServerGone();
  }
  if (status === 403) throw new ServerGone();
  if (status === 410) throw new NoLongerKept(body);
  if (status !== 200) throw new Error(body);
  return JSON.parse(body) as T;
}

export const askStatus = (): Promise<Status> => ask("news", {});

const whole = (span: Span): Values => ({ from: Math.max(Math.floor(span.from), 0), to: Math.ceil(span.to) });

export class Server implements Backend {
  constructor(readonly generation: number) {}

  outline = (): Promise<Outline> => this.ask("outline", {});
  findings = (): Promise<Findings> => this.ask("findings", {});
  details = (): Promise<Details> => this.ask("details", {});
  summary = (span: Span, signal?: AbortSignal): Promise<RangeSummary> =>
    this.ask("summary", whole(span), signal);

  flame(span: Span, offCore: boolean, signal?: AbortSignal): Promise<Profile> {
    return this.ask("flame", { ...whole(span), kind: offCore ? "off" : "on" }, signal);
  }

  explain({ thread, start, end }: ThreadRange, signal?: AbortSignal): Promise<Stall> {
    return this.ask("explain", { thread, from: start, to: end }, signal);
  }

  async lanes(query: LaneQuery, signal?: AbortSignal): Promise<Lanes> {
    const { columns, lanes, loops, markers } = query;
    const values = { ...whole(query), columns, lanes, loops, markers, patient: query.patient ? 1 : 0 };
    return unpack(await this.ask<WireLanes>("lanes", values, signal));
  }

  private ask<T>(route: string, values: Values, signal?: AbortSignal): Promise<T> {
    return ask(route, { generation: this.generation, ...values }, signal);
  }
}
