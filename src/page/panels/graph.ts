// Who waits for whom, as a graph beside its sentences.
import type { App } from "../app";
import { type Child, button, dim, fill, make } from "../dom";
import { duration, listOf, percent } from "../format";
import { links } from "../questions";
import type { GraphLink, Links } from "../types";
import { NODE, type Point, curveBetween, placeNodes } from "./graph_layout";
import { makeBar, makeScope, notesOf, scrolling, showAnswer } from "./panel";

const THICKEST = 6;
const HEAD = 9;

function shape(
  tag: string,
  attributes: Record<string, string | number>,
  ...children: (Element | string)[]
): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

function showLinks(app: App, { nodes }: Links, some: GraphLink[]): void {
  const threadsAt = (end: "waiter" | "ender"): number[] => [
    ...new Set(some.flatMap((link) => nodes[link[end]]?.threads ?? [])),
  ];
  if (threadsAt("waiter").length > 0)
    app.open({ kind: "link", waiters: threadsAt("waiter"), enders: threadsAt("ender") });
}

function arrowOf(link: GraphLink, from: Point, to: Point, most: number): SVGElement {
  const [start, bend, turn, end] = curveBetween(from, to, link.idle ? 12 : 0);
  const isForward = from.x < to.x;
  const neck = isForward ? { x: end.x - HEAD, y: end.y } : { x: end.x, y: end.y + HEAD };
  const wings = [-0.6, 0.6].map((side) =>
    isForward ? { x: neck.x, y: neck.y + side * HEAD } : { x: neck.x + side * HEAD, y: neck.y },
  );
  const at = (...points: Point[]): string => points.map(({ x, y }) => `${x},${y}`).join(" ");
  const middle = (axis: "x" | "y"): number =>
    (start[axis] + 3 * bend[axis] + 3 * turn[axis] + neck[axis]) / 8;
  return shape(
    "g",
    { class: link.idle ? "for-work" : "with-work" },
    shape("title", {}, link.text),
    shape("path", {
      d: `M${at(start)} C${at(bend, turn, neck)}`,
      "stroke-width": link.idle ? 1.5 : 1.5 + (THICKEST * link.duration_ns) / most,
    }),
    shape("polygon", { points: at(end, ...wings) }),
    shape(
      "text",
      { x: middle("x"), y: middle("y") + (isForward && !link.idle ? -8 : 14) },
      duration(link.duration_ns),
    ),
  );
}

function pictureOf(app: App, graph: Links): HTMLElement {
  const points = placeNodes(graph);
  const most = Math.max(...graph.links.map((link) => (link.idle ? 1 : link.duration_ns)));
  const arrows = graph.links.flatMap((link) => {
    const [from, to] = [points[link.waiter], points[link.ender]];
    return from && to && from !== to ? arrowOf(link, from, to, most) : [];
  });
  const boxes = graph.nodes.map(({ name, running_ns, lifetime_ns }, place) => {
    const own = graph.links.filter(({ waiter, ender }) => waiter === place || ender === place);
    const inner = own.find(({ waiter, ender, idle }) => waiter === ender && !idle);
    const facts = listOf(
      [
        running_ns !== null && `ran ${percent(running_ns, lifetime_ns)}`,
        inner && `↻ ${duration(inner.duration_ns)}`,
      ],
      " · ",
    );
    const box = button(
      { class: "node", title: name, "data-key": `node-${place}` },
      () => showLinks(app, graph, own),
      make("strong", {}, name),
      dim(facts),
    );
    const { x = 0, y = 0 } = points[place] ?? {};
    Object.assign(box.style, {
      left: `${x}px`,
      top: `${y}px`,
      width: `${NODE.width}px`,
      height: `${NODE.height}px`,
    });
    return box;
  });
  const width = Math.max(...points.map(({ x }) => x)) + NODE.width + 14;
  const height = Math.max(...points.map(({ y }) => y)) + NODE.height + 52;
  return make(
    "div",
    { class: "nodes" },
    shape("svg", { width, height, "aria-hidden": "true" }, ...arrows),
    ...boxes,
  );
}

export function makeGraph(app: App): HTMLElement[] {
  const [picture, list] = [scrolling("graph"), scrolling("beside")];
  const render = (graph: Links): Child[] => {
    if (graph.links.length === 0) return notesOf(graph.notes);
    const item = (link: GraphLink, place: number): HTMLElement =>
      button(
        { class: `quiet item ${link.idle ? "dim" : ""}`, "data-key": `link-${place}` },
        () => showLinks(app, graph, [link]),
        link.text,
      );
    fill(picture, pictureOf(app, graph));
    fill(list, ...graph.links.map(item), ...notesOf(graph.notes));
    return [picture, list];
  };
  const legend = dim(
    "An arrow points to who ended the waits. A dashed one is a wait for work, and ↻ is for each other.",
  );
  return [
    makeBar(makeScope(app), legend),
    showAnswer(app, make("div", { class: "split" }), { tab: "graph", question: links, render }),
  ];
}
