// The stacks of one profile, or of two that are compared, as a tree of calls.
import type { Profile } from "../types";

export interface Call {
  name: string;
  weight: number;
  before: number; // in the earlier run of a comparison
  caller: Call | null;
  callees: Map<string, Call>;
}

export interface Box {
  call: Call;
  left: number; // these two are shares of the width
  width: number;
  depth: number;
}

// A profile whose weights are to be multiplied by `scale`.
export interface Run {
  profile: Profile;
  scale: number;
}

const NARROWEST = 0.0005;

const newCall = (name: string, caller: Call | null): Call => ({
  name,
  weight: 0,
  before: 0,
  caller,
  callees: new Map(),
});

// A call is as wide as both runs together, so that one which has gone shows too.
export const sizeOf = (call: Call): number => call.weight + call.before;

// Returns the tree, and each function with the weight of the stacks in which it is the innermost.
export function treeOf(after: Run, before: Run | null, offCore: boolean): [root: Call, innermost: Call[]] {
  const root = newCall("all", null);
  const innermost = newCall("", null);
  const add = (caller: Call, name: string, side: "weight" | "before", weight: number): Call => {
    const callee = caller.callees.get(name) ?? newCall(name, caller);
    caller.callees.set(name, callee);
    callee[side] += weight;
    return callee;
  };
  for (const [side, run] of [
    ["weight", after],
    ["before", before],
  ] as const) {
    if (!run) continue;
    const { stacks, names, own } = run.profile;
    const ofProgram = new Set(own);
    for (const [amount = 0, ...path] of stacks) {
      const weight = amount * run.scale;
      root[side] += weight;
      path.reduce((call, name) => add(call, names[name] ?? "", side, weight), root);
      // A wait's stack ends with the system's functions and the kind of wait. The program's last function is
      // more useful, so that one is listed.
      const caller = offCore ? path.filter((one) => ofProgram.has(one)).pop() : undefined;
      add(innermost, names[caller ?? path[path.length - (offCore ? 2 : 1)] ?? 0] ?? "", side, weight);
    }
  }
  return [root, [...innermost.callees.values()]];
}

// Each function with all the weight below it. Of those that only pass the same weights on, it keeps the innermost,
// and the program's own before the system's.
export function totalsOf(root: Call, own: Set<string>): Call[] {
  const totals = new Map<string, Call>();
  const open = [...root.callees.values()].flatMap((thread) => [...thread.callees.values()]);
  for (let call = open.pop(); call; call = open.pop()) {
    const { name } = call;
    open.push(...call.callees.values());
    if (
      callersOf(call)
        .slice(2)
        .some((caller) => caller.name === name)
    )
      continue;
    const total = totals.get(name) ?? newCall(name, null);
    totals.set(name, { ...total, weight: total.weight + call.weight, before: total.before + call.before });
  }
  const kept = new Map<string, Call>();
  for (const total of totals.values()) {
    const key = `${total.weight.toPrecision(9)} ${total.before.toPrecision(9)}`;
    if (own.has(total.name) || !own.has(kept.get(key)?.name ?? "")) kept.set(key, total);
  }
  return [...kept.values()];
}

export const calleesOf = (call: Call): Call[] =>
  [...call.callees.values()].sort((one, other) => sizeOf(other) - sizeOf(one));

// From the root on.
export function callersOf(focus: Call): Call[] {
  const callers: Call[] = [];
  for (let call = focus.caller; call; call = call.caller) callers.unshift(call);
  return callers;
}

export function boxesOf(focus: Call): Box[] {
  const boxes: Box[] = callersOf(focus).map((call, depth) => ({ call, left: 0, width: 1, depth }));
  const open: Box[] = [{ call: focus, left: 0, width: 1, depth: boxes.length }];
  for (let box = open.pop(); box; box = open.pop()) {
    boxes.push(box);
    let { left } = box;
    for (const call of calleesOf(box.call)) {
      const width = sizeOf(call) / sizeOf(focus);
      if (width >= NARROWEST) open.push({ call, left, width, depth: box.depth + 1 });
      left += width;
    }
  }
  return boxes;
}
