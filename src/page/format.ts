// Formats figures as the command line does.
import type { Thread } from "./types";

export function duration(nanoseconds: number): string {
  if (nanoseconds < 999.5) return `${Math.round(nanoseconds)} ns`;
  let value = nanoseconds / 1000;
  let unit = "µs";
  for (const larger of ["ms", "s"]) {
    if (value < 999.5) break;
    value /= 1000;
    unit = larger;
  }
  return `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${unit}`;
}

export function percent(part: number, whole: number): string {
  if (part >= whole && whole > 0) return "100%";
  const share = whole > 0 ? (100 * part) / whole : 0;
  if (share > 0 && share < 0.05) return "<0.1%";
  return share >= 99.95 ? ">99.9%" : `${share.toFixed(1)}%`;
}

export const count = (number: number): string => Math.round(number).toLocaleString("en-US");

export const quantity = (number: number, one: string, many = `${one}s`): string =>
  `${count(number)} ${number === 1 ? one : many}`;

// Formats a time with enough decimals to tell apart two times that differ by `step`. As on the command line,
// it is truncated and not rounded.
export function seconds(time: number, step = 1e6): string {
  const decimals = Math.min(Math.max(9 - Math.floor(Math.log10(step) + 1e-9), 0), 9);
  const fraction = String(Math.round(time) % 1e9)
    .padStart(9, "0")
    .slice(0, decimals);
  return `${Math.floor(Math.round(time) / 1e9)}${fraction && "."}${fraction} s`;
}

// The smallest of 1, 2, 5, 10, ... that is at least this.
export function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export const label = (thread: Thread | undefined): string =>
  thread ? `${thread.name} (${thread.tid ?? "?"})` : "?";

// The facts that apply, as one text.
export const listOf = (facts: (string | false | null | undefined)[], between = ", "): string =>
  facts.filter(Boolean).join(between);

export const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
