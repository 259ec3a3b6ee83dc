// Finds threads as --thread and --pid do, and also by a part of a name, or by the name of their process.
import { derived } from "./scene";
import type { Thread } from "./types";

// The kernel cuts a thread's name to this length, but the user may give the whole name.
const KERNEL_NAME_LENGTH = 15;

// Returns null if the text is no shell pattern.
function patternOf(wanted: string): RegExp | null {
  if (!/[*?[]/.test(wanted)) return null;
  const source = wanted.replace(/\[[!^]?[^\]]+\]|\*+|\\?./gs, (part) => {
    if (part.startsWith("*")) return ".*";
    if (part.length > 2) return part.replace(/^\[!/, "[^");
    return part === "?" ? "." : part.slice(-1).replace(/[^\w]/, "\\$&");
  });
  try {
    return new RegExp(`^${source}$`, "is");
  } catch {
    return null;
  }
}

function matcherOf(wanted: string): (thread: Thread) => boolean {
  const pattern = patternOf(wanted);
  const isNumber = /^\d+$/.test(wanted);
  const matches = (name: string): boolean =>
    (isNumber ? name === wanted : name.toLowerCase().includes(wanted)) ||
    pattern?.test(name) === true ||
    (name.length === KERNEL_NAME_LENGTH && wanted.startsWith(name.toLowerCase()));
  return (thread) =>
    String(thread.tid) === wanted || matches(thread.name) || (thread.aliases ?? []).some(matches);
}

// The threads that the search finds, or null without a search.
export const foundThreads = derived(
  ({ state }) => [state.search],
  ({ state, trace: { outline } }) => {
    const wanted = state.search
      .toLowerCase()
      .split(",")
      .map((word) => word.trim())
      .filter(Boolean);
    if (wanted.length === 0) return null;
    const matchers = wanted.map(matcherOf);
    const named = new Set(outline.threads.filter((thread) => matchers.some((matches) => matches(thread))));
    const processes = new Set([...named].filter(({ tid, pid }) => tid === pid).map(({ process }) => process));
    const isFound = (thread: Thread): boolean =>
      named.has(thread) || processes.has(thread.process) || wanted.includes(String(thread.pid));
    return new Set(outline.threads.filter(isFound).map(({ id }) => id));
  },
);
