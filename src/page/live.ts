import { type App, Trace } from "./app";
import { Server, askStatus } from "./backend";
import { button, fill } from "./dom";

const FOLLOWED_TIME = 5e9;

export const pause = (milliseconds: number): Promise<void> =>
  new Promise((resolve) => setTimeout(resolve, milliseconds));

export function showNewest(app: App): void {
  const { from, to } = app.trace.outline;
  app.state = { ...app.state, view: { from: Math.max(from, to - FOLLOWED_TIME), to } };
}

// Each generation of a capture is a trace of its own, whose threads have new numbers.
async function loadGeneration(app: App, generation: number): Promise<void> {
  const backend = new Server(generation);
  const [outline, findings, details] = await Promise.all([
    backend.outline(),
    backend.findings(),
    backend.details(),
  ]);
  if (!app.follows) return;
  const pinned = app.state.pins.map((id) => app.trace.threads.get(id)?.tid);
  app.trace = Object.assign(new Trace(backend, outline), { findings, details });
  showNewest(app);
  app.set({
    stall: null,
    range: null,
    pins: pinned.flatMap((tid) => outline.threads.find((thread) => thread.tid === tid)?.id ?? []),
  });
}

// Keeps up with a live capture, and notices when any server has gone. Returns the button that follows or
// holds the capture.
export function pollServer(app: App, generation: number): HTMLElement {
  let hasEnded = false;
  const toggle = button({ class: "live", title: "Follow or hold (F)" }, () => {
    app.follows = !app.follows;
    app.notify();
  });
  toggle.hidden = !app.isLive;
  app.watch(
    () => [app.follows, hasEnded, app.problem],
    () => {
      toggle.disabled = hasEnded || app.problem !== "";
      toggle.setAttribute("aria-pressed", String(app.follows && !toggle.disabled));
      fill(toggle, toggle.disabled ? "Ended" : app.follows ? "Live" : "Held: follow again");
    },
  );
  const ask = async (): Promise<void> => {
    // While the user has paused the page, it asks for no newer generation, so the server analyses none.
    if (app.isLive && !app.follows) {
      const { from, to } = app.trace.outline;
      await app.trace.backend.lanes({ from, to, columns: 1, lanes: [], loops: [], markers: [] });
      return;
    }
    const status = await askStatus();
    if (status.generation !== generation) await loadGeneration(app, status.generation);
    if (!app.follows) return;
    generation = status.generation;
    hasEnded = status.ended;
    app.notify();
  };
  void (async (): Promise<void> => {
    while (app.problem === "") {
      await pause(app.follows && !hasEnded ? 250 : 1500);
      if (!document.hidden) await ask().catch((error: unknown) => app.fail(error));
    }
  })();
  return toggle;
}
