// What the side and the panels ask, and when.
import type { FlameKind, Scope } from "./backend";
import { type AnyQuestion, Question } from "./requests";
import type { Scene } from "./scene";
import type { Tab } from "./state";
import type { Finding, LoopReport, Stall, ThreadRange } from "./types";

const WHILE_DRAGGING = { delay: 100 };
// The chart of jobs gets about this many of them.
const JOBS_IN_CHART = 3000;
// The server takes no more loops in one request.
const MOST_MEMBERS = 400;

const shows = ({ trace, state }: Scene, tab: Tab): boolean => trace.hasPicture && state.tab === tab;
const scopeIn = (scene: Scene, tab: Tab): Scope | null =>
  shows(scene, tab) ? { ...scene.state.range } : null;
const wholeIf = (isWanted: unknown): Scope | null => (isWanted ? {} : null);

export const findings = new Question("findings", "the findings", (scene) => wholeIf(scene.trace.hasPicture));
export const details = new Question("details", "the jobs and markers", (scene) =>
  wholeIf(findings.answer(scene)),
);
export const stalls = new Question("stalls", "the longest stalls", (scene) =>
  wholeIf(findings.answer(scene)),
);

export function rangeOf({ thread, start, end }: Finding): ThreadRange | null {
  return thread === null || start === null || end === null || end <= start ? null : { thread, start, end };
}

export function chosenFinding(scene: Scene): Finding | undefined {
  const { focus } = scene.state;
  return focus?.kind === "finding" ? findings.answer(scene)?.findings[focus.place] : undefined;
}

export function chosenStall(scene: Scene): ThreadRange | null {
  const finding = chosenFinding(scene);
  return scene.state.focus?.kind === "stall" ? scene.state.focus : finding ? rangeOf(finding) : null;
}

// The server knows more about a stall with each of the three answers above, so it is asked again.
export const explanation = new Question("explain", "the explanation", (scene) => {
  const stall = scene.trace.hasPicture ? chosenStall(scene) : null;
  const round = [findings, details, stalls].filter((question) => question.answer(scene)).length;
  return stall && { thread: stall.thread, from: stall.start, to: stall.end, round };
});

export function explainedStall(scene: Scene): Stall | null {
  const [stall, reply] = [chosenStall(scene), explanation.latest(scene)];
  if (!stall || !reply) return null;
  const { thread, from, to } = reply.query;
  return thread === stall.thread && from === stall.start && to === stall.end ? reply.answer : null;
}

export const object = new Question("object", "the object's history", (scene) => {
  const { focus } = scene.state;
  const ofFinding = chosenFinding(scene)?.chosen_object;
  if (focus?.kind === "object" && scene.trace.hasPicture) return { site: focus.site };
  return ofFinding?.is_lock ? { site: ofFinding.site } : null;
});

export const isAboutPath = (scene: Scene): boolean =>
  scene.state.focus?.kind === "path" || Boolean(chosenFinding(scene)?.steps);

export const path = new Question("path", "the critical path", (scene) =>
  wholeIf(findings.answer(scene) && (shows(scene, "path") || isAboutPath(scene))),
);
export const flows = new Question("flows", "the flows", (scene) =>
  wholeIf(shows(scene, "flows") || (scene.trace.hasPicture && scene.state.focus?.kind === "flow")),
);
// Without a range, the findings have the table.
export const summary = new Question(
  "summary",
  "the threads' figures",
  (scene) => scene.state.range && scopeIn(scene, "threads"),
  WHILE_DRAGGING,
);
export const waits = new Question("waits", "the waits", (scene) => scopeIn(scene, "waits"), WHILE_DRAGGING);
export const links = new Question("links", "the graph", (scene) => scopeIn(scene, "graph"), WHILE_DRAGGING);
export const latency = new Question(
  "latency",
  "the histogram",
  (scene) => scopeIn(scene, "latency"),
  WHILE_DRAGGING,
);
export const jobs = new Question("jobs", "the loops", (scene) => scopeIn(scene, "frames"), WHILE_DRAGGING);

export function chosenLoop(scene: Scene): LoopReport | undefined {
  const { loop } = scene.state;
  const all = jobs.latest(scene)?.answer.loops ?? [];
  return all.find((one) => one.index === loop?.index && one.threads.includes(loop.thread)) ?? all[0];
}

// The places among the details' loops of those that make up the chosen one.
export function membersOfLoop(scene: Scene): number[] {
  const report = chosenLoop(scene);
  const threads = new Set(report?.threads);
  return (details.answer(scene)?.loops ?? []).flatMap((loop, place) =>
    loop.index === report?.index && threads.has(loop.thread) ? place : [],
  );
}

export const jobBars = new Question("lanes", "the chart of jobs", (scene) => {
  const loops = jobs.answer(scene) ? membersOfLoop(scene).slice(0, MOST_MEMBERS) : [];
  const { from, to } = scene.state.range ?? scene.trace.outline;
  const columns = Math.ceil(JOBS_IN_CHART / loops.length);
  return loops.length > 0 ? { from, to, columns, lanes: [], loops, markers: [] } : null;
});

type HasStacks = { has_stacks: boolean; has_wait_stacks: boolean } | null;
export const hasStacks = (trace: HasStacks, kind: FlameKind): boolean =>
  Boolean(kind === "on" ? trace?.has_stacks : trace?.has_wait_stacks);

export const flameKind = ({ trace, state }: Scene): FlameKind =>
  trace.outline.has_stacks ? state.flame : "off";

export const flame = new Question(
  "flame",
  "the stacks",
  (scene) => {
    const [scope, kind] = [scopeIn(scene, "flame"), flameKind(scene)];
    return scope && hasStacks(scene.trace.outline, kind) ? { ...scope, kind } : null;
  },
  WHILE_DRAGGING,
);

export const comparison = new Question("comparison", "the comparison", (scene) =>
  wholeIf(shows(scene, "compare")),
);

function comparedStacks(scene: Scene): { kind: FlameKind } | null {
  const [{ outline }, kind] = [scene.trace, scene.state.compared];
  const areKnown = kind && hasStacks(outline, kind) && hasStacks(outline.baseline, kind);
  return areKnown && shows(scene, "compare") ? { kind } : null;
}
export const flameBefore = new Question("baseline", "the stacks of A", comparedStacks);
export const flameAfter = new Question("flame", "the stacks of B", comparedStacks);

export const QUESTIONS: AnyQuestion[] = [
  ...[findings, details, stalls, explanation, object, path, flows, summary, waits, links, latency],
  ...[jobs, jobBars, flame, comparison, flameBefore, flameAfter],
];
