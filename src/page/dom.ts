// Strings only ever become text nodes here, so no name can be taken for markup.

export type Child = Node | string | null | undefined | false;

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  fill(element, ...children);
  return element;
}

export function fill(element: Element, ...children: Child[]): void {
  const focused = document.activeElement;
  const key = focused instanceof HTMLElement && element.contains(focused) ? focused.dataset.key : undefined;
  element.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
  // The focus goes back to the element with the same key, so that keyboard users keep their place.
  if (key) element.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`)?.focus();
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

const tip = make("div", { class: "tip", role: "tooltip", hidden: "" });

export function showTip(event: MouseEvent, lines: Child[]): void {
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
