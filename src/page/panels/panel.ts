// What the panels have in common.
import type { App } from "../app";
import type { Answer, Route } from "../backend";
import { type Child, button, dim, fill, make, note } from "../dom";
import { duration, seconds, sentence } from "../format";
import type { Question } from "../requests";
import type { Tab } from "../state";

function scopeLine(app: App): Child[] {
  const { range } = app.state;
  if (!range) return [dim("The whole trace. Drag across the lanes for a part.")];
  const step = (range.to - range.from) / 100;
  return [
    make(
      "strong",
      {},
      `${duration(range.to - range.from)} from ${seconds(range.from, step)} to ${seconds(range.to, step)}`,
    ),
    button({ "data-key": "zoom" }, () => app.go({ view: app.fit(range) }), "Zoom to it"),
    button({}, () => app.set({ range: null }), "Clear"),
  ];
}

// Says which time the panel is about.
export function makeScope(app: App): HTMLElement {
  const scope = make("span", { class: "scope" });
  app.watch(
    () => [app.state.range],
    () => fill(scope, ...scopeLine(app)),
  );
  return scope;
}

export const makeBar = (...children: Child[]): HTMLElement => make("div", { class: "bar" }, ...children);

// The keyboard can scroll it.
export const scrolling = (kind: string, ...children: Child[]): HTMLElement =>
  make("div", { class: `scrolls ${kind}`, tabindex: "0" }, ...children);

export const notesOf = (texts: string[]): Child[] => texts.map((text) => note(sentence(text)));

export function choice(words: string, isChosen: boolean, choose: () => void): HTMLElement {
  return button({ "aria-pressed": String(isChosen), "data-key": words }, choose, words);
}

// Makes `children` the only ones. Those that are there already stay as they are, with their scrolling.
export function arrange(body: HTMLElement, children: Child[]): void {
  const isSame =
    children.length === body.childNodes.length &&
    children.every((child, place) => child === body.childNodes[place]);
  if (!isSame) fill(body, ...children);
}

export interface Showing<R extends Route> {
  tab: Tab;
  question: Question<R>;
  inputs?: () => unknown[]; // what else `render` depends on
  isOn?: () => boolean;
  render: (answer: Answer<R>) => Child[];
}

// Keeps a question's answer in `body` while the tab is open. An outdated one is dimmed, and a failure takes its place.
export function showAnswer<R extends Route>(app: App, body: HTMLElement, showing: Showing<R>): HTMLElement {
  const { tab, question, inputs, render } = showing;
  const isOn = (): boolean => app.state.tab === tab && showing.isOn?.() !== false;
  app.watch(
    () => [isOn(), question.answer(app), question.failure(app)],
    () => isOn() && body.setAttribute("aria-busy", String(!question.answer(app) && !question.failure(app))),
  );
  app.watch(
    () => [isOn(), question.latest(app), question.failure(app), ...(inputs?.() ?? [])],
    () => {
      if (!isOn()) return;
      const reply = question.latest(app);
      arrange(body, reply ? render(reply.answer) : [note(question.failure(app)?.message ?? "Adding up…")]);
    },
  );
  return body;
}
