// The routes of `flows`, with each stage's share. A slow flow leads to its lanes.
import type { App } from "../app";
import { amount, button, dim, make, shares, swatch } from "../dom";
import { duration, seconds } from "../format";
import { flows } from "../questions";
import type { FlowRoute } from "../types";
import { makeBar, notesOf, scrolling, showAnswer } from "./panel";

// In the order of a stage's times.
const PARTS = [
  ["stopped", "in the stage's queue"],
  ["queued", "queued"],
  ["running", "running"],
  ["waiting", "waiting"],
  ["unknown", "unknown"],
] as const;

const sum = (times: number[]): number => times.reduce((all, time) => all + time, 0);

// Each stage's bar begins where the one before ends.
function stagesOf({ stages }: FlowRoute): HTMLElement {
  const totals = stages.map(({ times }) => sum(times));
  const rows = stages.flatMap(({ name, times }, place) => [
    make("span", { title: name }, name),
    shares(sum(totals), [
      ["gap", sum(totals.slice(0, place))],
      ...PARTS.map(([ink], part): [string, number] => [ink, times[part] ?? 0]),
    ]),
    amount(duration(sum(times))),
  ]);
  return make("div", { class: "stages" }, ...rows);
}

function routeOf(app: App, report: FlowRoute, route: number): HTMLElement {
  const { focus } = app.state;
  const slowest = report.slowest.map((flow, place) => {
    const isChosen = focus?.kind === "flow" && focus.route === route && focus.place === place;
    const attributes = {
      title: flow.text,
      "aria-pressed": String(isChosen),
      "data-key": `flow-${route}-${place}`,
    };
    return button(
      attributes,
      () => app.open({ kind: "flow", route, place }, app.around(flow)),
      flow.latency,
      dim(` at ${seconds(flow.start)}`),
    );
  });
  return make(
    "section",
    { class: "prose route" },
    make("h3", {}, report.name, " ", dim(report.figures)),
    ...report.texts.map((text) => make("p", {}, text)),
    stagesOf(report),
    slowest.length > 0 && make("div", { class: "scope" }, "The slowest:", ...slowest),
    ...notesOf(report.notes),
  );
}

export function makeFlows(app: App): HTMLElement[] {
  const body = showAnswer(app, scrolling("flows"), {
    tab: "flows",
    question: flows,
    inputs: () => [app.state.focus],
    render: ({ routes, notes }) => [
      ...routes.map((report, route) => routeOf(app, report, route)),
      ...notesOf(notes),
    ],
  });
  const legend = PARTS.map(([ink, words]) => make("span", { class: "dim" }, swatch(ink), words));
  return [makeBar(dim("The whole trace. A flow's mean time in each stage:"), ...legend), body];
}
