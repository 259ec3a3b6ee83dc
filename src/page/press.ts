// A click is lost if its target is replaced between the press and the release. So whatever would replace it
// waits here.

// After a release that brings no click, the wait ends this many milliseconds later.
const TIME_FOR_CLICK = 150;

let target: Node | null = null;
let waiting: (() => void)[] = [];
let timer = 0;

export const isPressed = (inside: Node = document): boolean => target !== null && inside.contains(target);

export function whenReleased(act: () => void): void {
  waiting.push(act);
}

function release(): void {
  const acts = waiting;
  [target, waiting] = [null, []];
  for (const act of acts) act();
}

function press(event: PointerEvent): void {
  clearTimeout(timer);
  release();
  // A menu or a drop-down list swallows the release.
  if (event.button === 0 && event.target instanceof Node && !(event.target instanceof HTMLSelectElement))
    target = event.target;
}

function releaseSoon(): void {
  clearTimeout(timer);
  timer = setTimeout(release, TIME_FOR_CLICK);
}

addEventListener("pointerdown", press, true);
addEventListener("click", release, true);
for (const name of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(name, releaseSoon, true);
addEventListener("pointermove", (event) => target && event.buttons === 0 && releaseSoon(), true);
