// Strings only ever become text nodes here, so no name can be taken for markup.
import { isPressed, whenReleased } from "./press";

export type Child = Node | string | null | undefined | false;

const present = (children: Child[]): (Node | string)[] =>
  children.filter((child): child is Node | string => Boolean(child));

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

export function fill(element: Element, ...children: Child[]): void {
  if (isPressed(element)) return whenReleased(() => fill(element, ...children));
  const focused = document.activeElement;
  const key = focused instanceof HTMLElement && element.contains(focused) ? focused.dataset.key : undefined;
  element.replaceChildren(...present(children));
  // The focus goes back to the element with the same key, so that keyboard users keep their place.
  if (key)
    element.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

export function button(
  attributes: Record<string, string>,
  act: () => void,
  ...children: Child[]
): HTMLButtonElement {
  const element = make("button", { type: "button", ...attributes }, ...children);
  element.addEventListener("click", act);
  return element;
}

export const note = (...children: Child[]): HTMLElement => make("p", { class: "note" }, ...children);

export const swatch = (name: string): HTMLElement => make("span", { class: `swatch ${name}` });

export const dim = (words: string): HTMLElement => make("span", { class: "dim" }, words);

export const amount = (words: string): HTMLElement => make("span", { class: "amount" }, words);

// A bar whose parts are as wide as their shares of `whole`.
export function shares(whole: number, parts: [ink: string, size: number][]): HTMLElement {
  const spans = parts.map(([ink, size]) => {
    const part = make("span", { class: ink });
    part.style.width = `${(100 * size) / Math.max(whole, 1)}%`;
    return part;
  });
  return make("span", { class: "shares" }, ...spans);
}

const tip = make("div", { class: "tip", role: "tooltip", hidden: "" });

export function showTip(event: { clientX: number; clientY: number }, lines: Child[]): void {
  tip.hidden = lines.length === 0;
  if (tip.hidden) return;
  if (!tip.isConnected) document.body.append(tip);
  fill(tip, ...lines.map((line) => line && make("div", {}, line)));
  const below = event.clientY + 18;
  tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8), 4)}px`;
  tip.style.top = `${below + tip.offsetHeight < innerHeight ? below : event.clientY - tip.offsetHeight - 10}px`;
}

export function hideTip(): void {
  tip.hidden = true;
}
