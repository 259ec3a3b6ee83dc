// The one place where requests are sent, dropped and tried again.
import { type Answer, NoAnswer, type Query, type Route, messageOf } from "./backend";
import type { Scene, Trace } from "./scene";

export const pause = (milliseconds: number): Promise<void> =>
  new Promise((resolve) => setTimeout(resolve, milliseconds));

export interface Failure {
  what: string;
  message: string;
  isFinal: boolean; // Asking again is of no use.
}

interface Reply<R extends Route> {
  key: string;
  query: Query<R>;
  answer: Answer<R>;
}

// Where one question about one trace stands.
interface Slot<R extends Route> {
  wanted: string; // the key of the present query, or empty
  reply: Reply<R> | null;
  failure: Failure | null;
  running: { controller: AbortController; done: Promise<void> } | null;
}

export interface Manner {
  delay?: number; // in milliseconds, for a query that changes while the user drags
  finishesFirst?: boolean; // An outdated answer is better than none, so no request is dropped.
}

// Something that the page may need to know. Its query follows from the scene, and is null while nothing on the
// screen needs the answer.
export class Question<R extends Route> {
  private readonly slots = new WeakMap<Trace, Slot<R>>();

  constructor(
    private readonly route: R,
    private readonly what: string,
    private readonly queryOf: (scene: Scene) => Query<R> | null,
    private readonly manner: Manner = {},
  ) {}

  // To the present query.
  answer(scene: Scene): Answer<R> | null {
    const { reply, wanted } = this.slotOf(scene);
    return reply?.key === wanted ? reply.answer : null;
  }

  // To the present query or an earlier one. A failure drops it, so that old figures do not pass for new ones.
  latest(scene: Scene): Reply<R> | null {
    return this.slotOf(scene).reply;
  }

  failure(scene: Scene): Failure | null {
    return this.slotOf(scene).failure;
  }

  // Resolves when the request that is under way has ended.
  pending(scene: Scene): Promise<void> | undefined {
    return this.slotOf(scene).running?.done;
  }

  forgetFailure(scene: Scene): void {
    this.slotOf(scene).failure = null;
  }

  // Sends the request that the scene calls for, if any. `onEnd` must lead to another call.
  update(scene: Scene, onEnd: () => void): void {
    const slot = this.slotOf(scene);
    const query = this.queryOf(scene);
    const key = query ? JSON.stringify(query) : "";
    if (key !== slot.wanted) {
      [slot.wanted, slot.failure] = [key, null];
      if (!this.manner.finishesFirst) {
        slot.running?.controller.abort();
        slot.running = null;
      }
    }
    if (!query || slot.running || slot.failure || slot.reply?.key === key) return;
    const controller = new AbortController();
    slot.running = { controller, done: this.send(scene.trace, slot, query, controller.signal).then(onEnd) };
  }

  private async send(trace: Trace, slot: Slot<R>, query: Query<R>, signal: AbortSignal): Promise<void> {
    const key = slot.wanted;
    if (this.manner.delay && "from" in query) await pause(this.manner.delay);
    if (signal.aborted) return;
    try {
      const answer = await trace.backend.ask(this.route, query, signal);
      if (!signal.aborted) slot.reply = { key, query, answer };
    } catch (error) {
      if (!signal.aborted && key === slot.wanted) {
        slot.reply = null;
        slot.failure = { what: this.what, message: messageOf(error), isFinal: error instanceof NoAnswer };
      }
    }
    if (!signal.aborted) slot.running = null;
  }

  private slotOf({ trace }: Scene): Slot<R> {
    let slot = this.slots.get(trace);
    if (!slot) this.slots.set(trace, (slot = { wanted: "", reply: null, failure: null, running: null }));
    return slot;
  }
}

export type AnyQuestion = Pick<Question<Route>, "failure" | "pending" | "forgetFailure" | "update">;

export class Requests {
  // A question comes after those whose answers its query needs.
  constructor(
    private readonly questions: AnyQuestion[],
    private readonly onEnd: () => void,
  ) {}

  update(scene: Scene): void {
    for (const question of this.questions) question.update(scene, this.onEnd);
  }

  isBusy(scene: Scene): boolean {
    return this.questions.some((question) => question.pending(scene) !== undefined);
  }

  // Gets every answer that the scene needs, before it is shown.
  async prepare(scene: Scene): Promise<void> {
    for (this.update(scene); this.isBusy(scene); this.update(scene))
      await Promise.all(this.questions.flatMap((question) => question.pending(scene) ?? []));
  }

  // The first one that is worth another try.
  failure(scene: Scene): Failure | null {
    return (
      this.questions.map((question) => question.failure(scene)).find((one) => one && !one.isFinal) ?? null
    );
  }

  retry(scene: Scene): void {
    for (const question of this.questions) question.forgetFailure(scene);
    this.onEnd();
  }
}
