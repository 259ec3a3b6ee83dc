// What the first lanes show for the focus: who took part, and how.
import { type Leg, unpackLegs } from "./cells";
import { chosenFinding, explainedStall, flows, isAboutPath, object, path } from "./questions";
import { type Scene, derived } from "./scene";
import type { Flow, ObjectHistory, Stall } from "./types";

const MOST_VICTIMS = 4;
const MOST_ON_PATH = 10;
const MOST_PARTIES = 16;

export interface Story {
  title: string;
  roles: Map<number, string>; // by thread, in the order of the lanes
  stall: Stall | null;
  legs: Leg[]; // of a flow or a path
  holds: Leg[] | null; // of a lock
  waits: Leg[] | null; // on the chosen object. The lanes then show only these and the holds.
}

export function chosenFlow(scene: Scene): Flow | undefined {
  const { focus } = scene.state;
  return focus?.kind === "flow" ? flows.answer(scene)?.routes[focus.route]?.slowest[focus.place] : undefined;
}

function cast(story: Story, threads: number[], role: string): void {
  for (const thread of threads) if (!story.roles.has(thread)) story.roles.set(thread, role);
}

// The threads with the most time on the path, in the order in which it comes to them.
function chiefOnPath(legs: Leg[]): number[] {
  const times = new Map<number, number>();
  for (const { thread, from, to } of legs) times.set(thread, (times.get(thread) ?? 0) + to - from);
  const least = [...times.values()].sort((one, other) => other - one)[MOST_ON_PATH - 1] ?? 0;
  return [...times].flatMap(([thread, time]) => (time >= least ? thread : []));
}

function addBlame(story: Story, victims: number[], culprit: number | null): void {
  const chains = story.stall?.chains ?? [];
  const culprits = [culprit ?? [], chains.flatMap(({ by }) => by ?? [])].flat();
  const isOther = (thread: number): boolean => thread === victims[0] || !culprits.includes(thread);
  cast(story, [...new Set(victims)].filter(isOther).slice(0, MOST_VICTIMS), "victim");
  for (const thread of chains.flatMap(({ via }) => via))
    cast(story, [thread], culprits.includes(thread) ? "culprit" : "waited for");
  cast(story, culprits, "culprit");
}

function addObject(story: Story, history: ObjectHistory): void {
  story.title = history.chosen_object.text;
  story.waits = unpackLegs(history.waits);
  for (const { thread, held_ns, waited_ns } of history.parties.slice(0, MOST_PARTIES))
    cast(story, [thread], held_ns > waited_ns ? "holder" : "waiter");
}

export const storyOf = derived(
  (scene) => [
    scene.state.focus,
    chosenFinding(scene),
    explainedStall(scene),
    chosenFlow(scene),
    object.answer(scene),
    isAboutPath(scene) && path.answer(scene),
  ],
  (scene): Story | null => {
    const { focus } = scene.state;
    const [finding, flow, history] = [chosenFinding(scene), chosenFlow(scene), object.answer(scene)];
    const story: Story = {
      title: finding?.heading ?? (isAboutPath(scene) ? "Critical path" : flow ? "This flow" : "This stall"),
      roles: new Map(),
      stall: explainedStall(scene),
      legs: unpackLegs(flow?.legs ?? (isAboutPath(scene) ? path.answer(scene)?.legs : null) ?? []),
      holds: history?.chosen_object.is_lock ? unpackLegs(history.holds) : null,
      waits: null,
    };
    if (flow)
      cast(
        story,
        story.legs.map(({ thread }) => thread),
        "",
      );
    else cast(story, chiefOnPath(story.legs), "");
    if (focus?.kind === "object" && history) addObject(story, history);
    if (focus?.kind === "link") {
      story.title = "Who waits";
      cast(story, focus.waiters, "waiter");
      cast(story, focus.enders, "waited for");
    }
    const victims = [finding?.thread ?? story.stall?.thread ?? [], finding?.victim_threads ?? []].flat();
    addBlame(story, victims, finding?.culprit ?? null);
    const slowest = flow?.thread ?? (finding?.steps ? finding.culprit : null);
    if (slowest) story.roles.set(slowest, "slowest");
    return story.roles.size > 0 ? story : null;
  },
);
