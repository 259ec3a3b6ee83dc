import type { App } from "./app";
import { type Child, button, fill, make, note } from "./dom";
import { count, duration, percent } from "./format";
import { LatestRequest, scopeLine } from "./panel";
import type { RangeSummary, Thread, ThreadRow } from "./types";

type Entry = ThreadRow & { thread: Thread };

interface Column {
  key: string;
  heading: string;
  value(entry: Entry): number | string | null;
  text(entry: Entry): string;
}

const ROWS_AT_ONCE = 100;

function figure(
  key: Exclude<keyof ThreadRow, "id">,
  heading: string,
  show: (value: number) => string,
): Column {
  const text = (entry: Entry): string =>
    entry[key] === null ? "?" : entry[key] === 0 && show === duration ? "-" : show(entry[key] ?? 0);
  return { key, heading, value: (entry) => entry[key], text };
}

function share(
  key: `${"running" | "queued" | "sleeping" | "blocked" | "unknown"}_ns`,
  heading: string,
): Column {
  return {
    key,
    heading,
    value: (entry) => (entry[key] === null ? null : (entry[key] ?? 0) / entry.lifetime_ns),
    text: (entry) =>
      entry[key] === null ? "?" : entry[key] === 0 ? "-" : percent(entry[key] ?? 0, entry.lifetime_ns),
  };
}

const COLUMNS: Column[] = [
  { key: "name", heading: "Thread", value: ({ thread }) => thread.name, text: ({ thread }) => thread.name },
  {
    key: "tid",
    heading: "Tid",
    value: ({ thread }) => thread.tid,
    text: ({ thread }) => String(thread.tid ?? "?"),
  },
  figure("lifetime_ns", "Lifetime", duration),
  share("running_ns", "Running"),
  share("queued_ns", "Queued"),
  share("sleeping_ns", "Sleeping"),
  share("blocked_ns", "Blocked"),
  share("unknown_ns", "Unknown"),
  figure("queued_max_ns", "Worst queue", duration),
  figure("migrations", "Migrations", count),
];

function sorted(entries: Entry[], sort: string): Entry[] {
  const column = COLUMNS.find(({ key }) => key === sort.replace("-", ""));
  if (!column) return entries;
  return entries.sort((one, other) => {
    const [a, b] = [column.value(one) ?? -1, column.value(other) ?? -1];
    return (
      (sort.startsWith("-") ? 1 : -1) *
      (typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(String(b)))
    );
  });
}

function stateBar(entry: Entry): HTMLElement {
  const parts = (["running", "queued", "blocked", "unknown"] as const).map((state) => {
    const part = make("span", { class: state });
    part.style.width = `${(100 * (entry[`${state}_ns`] ?? 0)) / entry.lifetime_ns}%`;
    return part;
  });
  return make("span", { class: "states" }, ...parts);
}

function tableOf(app: App, summary: RangeSummary, most: number, showMore: () => void): Child[] {
  const { sort, pins } = app.state;
  const entries = summary.rows.flatMap((row) => {
    const thread = app.trace.threads.get(row.id);
    return thread && app.matches(thread) ? [{ ...row, thread }] : [];
  });
  const headings = COLUMNS.map(({ key, heading }) => {
    const [first, second] = key === "name" || key === "tid" ? [`-${key}`, key] : [key, `-${key}`];
    const order = sort === key ? "descending" : sort === `-${key}` ? "ascending" : "none";
    return make(
      "th",
      { scope: "col", "aria-sort": order },
      button(
        { class: "quiet", "data-key": key },
        () => app.set({ sort: sort === first ? second : first }),
        heading,
      ),
    );
  });
  const rows = sorted(entries, sort)
    .slice(0, most)
    .map((entry) => {
      const isPinned = pins.includes(entry.id);
      const pin = button(
        {
          class: "quiet pin",
          "aria-pressed": String(isPinned),
          "aria-label": `Pin ${entry.thread.name}`,
          title: "Pin to the top of the timeline",
          "data-key": `pin-${entry.id}`,
        },
        () => app.toggle("pins", entry.id),
        isPinned ? "★" : "☆",
      );
      return make(
        "tr",
        {},
        make("td", {}, pin),
        ...COLUMNS.map((column) => make("td", {}, column.text(entry))),
        make("td", { class: "wide" }, stateBar(entry)),
      );
    });
  if (rows.length === 0) return [note("No thread here matches.")];
  return [
    summary.approximate && note("Approximate: this file has less detail in a part of that range."),
    make(
      "table",
      {},
      make("thead", {}, make("tr", {}, make("td"), ...headings, make("td"))),
      make("tbody", {}, ...rows),
    ),
    entries.length > most &&
      note(button({ "data-key": "more" }, showMore, `Show more of ${count(entries.length)}`)),
  ];
}

// Where each thread's time went, in the whole trace or in the range.
export function makeThreadTable(app: App): HTMLElement {
  const bar = make("div", { class: "bar" });
  const body = make("div", { class: "scrolls" });
  const request = new LatestRequest(app, body);
  let summary: RangeSummary | null = null;
  let most = ROWS_AT_ONCE;
  const showMore = (): void => {
    most *= 3;
    render();
  };
  const render = (): void =>
    fill(body, ...(summary ? tableOf(app, summary, most, showMore) : [note("Adding up…")]));
  const show = (answer: RangeSummary | null): void => {
    summary = answer;
    render();
  };
  app.watch(
    () => [app.state.range, app.trace.findings],
    () => {
      const { range } = app.state;
      const { findings, backend } = app.trace;
      fill(bar, ...scopeLine(app));
      request.cancel();
      if (range) request.ask((signal) => backend.summary(range, signal), show);
      else show(findings && { rows: findings.rows, approximate: false });
    },
  );
  app.watch(() => [app.state.sort, app.state.search, app.state.pins], render);
  return make("div", {}, bar, body);
}
