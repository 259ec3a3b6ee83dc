// Keeps up with a live capture, and notices when any server has gone.
import { type App, newestOf } from "./app";
import { Server, Unreachable, askStatus, messageOf } from "./backend";
import { button, make } from "./dom";
import { isPressed } from "./press";
import { pause } from "./requests";
import { type Scene, Trace, follows } from "./scene";
import type { State } from "./state";
import { CORES_GROUP } from "./timeline/rows";
import type { Thread } from "./types";

// In milliseconds.
const FOLLOWING_POLL = 250;
const RESTING_POLL = 1500;

// Each generation of a capture is a trace of its own, whose threads and processes have new numbers.
function carry({ trace: old, state }: Scene, trace: Trace): State {
  const byTid = new Map(trace.outline.threads.map((thread) => [thread.tid, thread]));
  const again = (thread: Thread | undefined): Thread | undefined => thread && byTid.get(thread.tid);
  const process = (id: number): number | undefined =>
    id === CORES_GROUP ? id : again(old.outline.threads.find((thread) => thread.process === id))?.process;
  const looping = state.loop && again(old.threads.get(state.loop.thread));
  return {
    ...state,
    view: newestOf(trace),
    pins: state.pins.flatMap((id) => again(old.threads.get(id))?.id ?? []),
    toggled: state.toggled.flatMap((id) => process(id) ?? []),
    loop: state.loop && looping ? { ...state.loop, thread: looping.id } : null,
  };
}

// The page turns to a generation only once it has all that it shows of it, and never in the middle of a click.
// So a click always means what was on the screen.
async function turnTo(app: App, generation: number): Promise<void> {
  const backend = new Server(generation);
  const trace = new Trace(backend, await backend.ask("outline", {}), true);
  trace.hasPicture = true;
  await app.requests.prepare({ trace, state: carry(app, trace), viewport: app.viewport });
  while (isPressed()) await pause(20);
  if (follows(app)) app.show(trace, carry(app, trace));
}

// Returns the button that follows or holds the capture.
export function pollServer(app: App): HTMLElement {
  let last = 0; // the generation with which the capture has ended
  const hasEnded = (): boolean => app.trace.backend.generation === last;
  const words = new Text();
  const toggle = button({ class: "live", title: "Follow or hold (F)" }, () => app.followOrHold(), words);
  app.watch(
    () => [follows(app), hasEnded()],
    () => {
      toggle.disabled = hasEnded();
      toggle.setAttribute("aria-pressed", String(follows(app) && !hasEnded()));
      words.data = hasEnded() ? "Ended" : follows(app) ? "Live" : "Held: follow again";
    },
  );

  const poll = async (): Promise<void> => {
    const status = await askStatus(app.trace.backend.generation, !follows(app));
    if (status.ended) last = status.generation;
    if (follows(app) && status.generation !== app.trace.backend.generation)
      await turnTo(app, status.generation);
    if (app.outage !== "") app.requests.retry(app);
    app.outage = "";
  };
  const complain = (error: unknown): void => {
    app.outage =
      error instanceof Unreachable ? error.message : `Could not load the news: ${messageOf(error)}`;
  };
  void (async (): Promise<never> => {
    for (;;) {
      await pause(app.trace.isLive && !hasEnded() ? FOLLOWING_POLL : RESTING_POLL);
      if (document.hidden && follows(app)) continue;
      await poll().catch(complain);
      app.notify();
    }
  })();
  return app.trace.isLive ? toggle : make("span");
}
