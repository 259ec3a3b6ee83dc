import type { Backend } from "./backend";
import type { State } from "./state";
import type { Outline, Thread } from "./types";

// A file, or one generation of a live capture.
export class Trace {
  readonly threads: Map<number, Thread>;
  // Until the first lanes have been drawn, nothing else is asked for.
  hasPicture = false;

  constructor(
    readonly backend: Backend,
    readonly outline: Outline,
    readonly isLive: boolean,
  ) {
    this.threads = new Map(outline.threads.map((thread) => [thread.id, thread]));
  }
}

// All that the picture follows from. The app is the present scene, and a live view prepares the next one.
export interface Scene {
  readonly trace: Trace;
  readonly state: State;
  readonly viewport: { width: number; height: number }; // of the timeline
}

export const follows = ({ trace, state }: Scene): boolean => trace.isLive && state.held === null;

export const areSame = (one: unknown[], other: unknown[]): boolean =>
  one.every((input, place) => input === other[place]);

// Returns `compute`, with its result kept for each trace until one of the inputs changes.
export function derived<T>(
  inputs: (scene: Scene) => unknown[],
  compute: (scene: Scene) => T,
): (scene: Scene) => T {
  const kept = new WeakMap<Trace, { inputs: unknown[]; value: T }>();
  return (scene) => {
    const now = inputs(scene);
    const last = kept.get(scene.trace);
    if (last && areSame(now, last.inputs)) return last.value;
    const value = compute(scene);
    kept.set(scene.trace, { inputs: now, value });
    return value;
  };
}
