// Asks for the contents of the lanes on the screen.
import { type Arrow, type Cell, type Job, MIXED, type Marker, within } from "../cells";
import { findings } from "../questions";
import { type AnyQuestion, Question } from "../requests";
import { type Scene, derived, follows } from "../scene";
import type { LaneQuery } from "../types";
import { type Row, heightOf, layoutOf } from "./rows";

// The range of rows moves in steps of this many pixels, so that a little scrolling needs no new request.
const SCROLL_STEP = 240;
// With more mixed cells than this, an arrow would have nothing to point at.
const MOST_MIXED_FOR_ARROWS = 100;

function queryOf(scene: Scene): LaneQuery | null {
  const { viewport, state, trace } = scene;
  if (viewport.width === 0) return null;
  const { rows, pinned } = layoutOf(scene);
  const scroll = Math.min(state.scroll, Math.max(heightOf(rows) - viewport.height / 2, 0));
  const from = Math.floor(scroll / SCROLL_STEP - 1) * SCROLL_STEP;
  const near = [...within(rows, { from, to: from + viewport.height + 3 * SCROLL_STEP }), ...pinned];
  const each = (pick: (row: Row) => number | false): number[] => [
    ...new Set(near.map(pick).filter((id): id is number => id !== false)),
  ];
  return {
    ...state.view,
    columns: Math.min(Math.ceil(Math.max(viewport.width - 200, 200) / 2), 4096),
    lanes: each((row) => (row.kind === "core" ? row.lane : row.kind === "thread" && row.thread.id)),
    loops: each((row) => row.kind === "jobs" && row.loop),
    markers: each((row) => row.kind === "markers" && row.place),
    // The server has judged the sleeps by the time that it has the findings. In a live view it always has.
    round: trace.isLive || findings.answer(scene) ? 1 : 0,
  };
}

export const lanes = new Question("lanes", "the lanes", queryOf, { finishesFirst: true });

// A slower, exact answer, once the view has stopped moving.
const sharpLanes = new Question(
  "lanes",
  "the exact lanes",
  (scene) => {
    const query = lanes.answer(scene)?.couldBeSharper && !follows(scene) ? lanes.latest(scene)?.query : null;
    return query ? { ...query, patient: 1 } : null;
  },
  { delay: 300 },
);

export const LANE_QUESTIONS: AnyQuestion[] = [lanes, sharpLanes];

export interface Contents {
  cells: Map<number, Cell[]>;
  jobs: Map<number, Job[]>;
  markers: Map<number, Marker[]>;
  arrows: Arrow[] | null; // null where there are too many
}

export const contentsOf = derived(
  (scene) => [lanes.latest(scene), sharpLanes.answer(scene)],
  (scene): Contents => {
    const { query, answer: coarse } = lanes.latest(scene) ?? {};
    const answer = sharpLanes.answer(scene) ?? coarse;
    const byKey = <T>(keys: number[] = [], lists: T[][] = []): Map<number, T[]> =>
      new Map(keys.map((key, place) => [key, lists[place] ?? []]));
    const isSharp = (all: Cell[][]): boolean =>
      all.flat().filter((cell) => cell.state === MIXED).length <= MOST_MIXED_FOR_ARROWS;
    return {
      cells: byKey(query?.lanes, answer?.lanes),
      jobs: byKey(query?.loops, answer?.jobs),
      markers: byKey(query?.markers, answer?.markers),
      arrows: answer?.hasArrows && isSharp(answer.lanes) ? answer.arrows : null,
    };
  },
);
