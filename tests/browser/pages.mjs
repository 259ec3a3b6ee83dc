// Opens pages for the tests, and reads and works them as a user does. All share one browser, and one server or
// exported file for each trace.
import assert from "node:assert/strict";
import { after, before } from "node:test";
import { pathToFileURL } from "node:url";
import { launch, schedwhy, serve, settled } from "./support.mjs";
import { scratch } from "./traces.mjs";

let browser;
let usualPage;
const listening = new WeakMap(); // for each page, what ends its last test's listeners
const servers = new Map();
const exported = new Map();
export const SCREEN = { viewport: { width: 1280, height: 800 } };

// Runs in the page. Each canvas keeps the texts of its last picture.
function recordTexts() {
  const pens = CanvasRenderingContext2D.prototype;
  const { clearRect, fillText } = pens;
  pens.clearRect = function (...values) {
    this.canvas.texts = [];
    clearRect.apply(this, values);
  };
  pens.fillText = function (text, x, y, ...more) {
    this.canvas.texts.push({ text, x, y });
    // The length of the view is given all the room at the left of the lanes, less two margins.
    if (text.endsWith(" shown")) this.canvas.gutter = more[0] + 16;
    fillText.call(this, text, x, y, ...more);
  };
}

async function newPage(screen) {
  const page = await browser.newPage(screen);
  page.setDefaultTimeout(15000);
  await page.addInitScript(recordTexts);
  return page;
}

export function shareBrowser() {
  before(async () => {
    browser = await launch();
    usualPage = await newPage(SCREEN);
  });
  after(() => Promise.all([browser.close(), ...[...servers.values()].map((server) => server.stop())]));
}

// Any complaint of the page, and any request to another place, fails the test. A new tab takes half a second, so
// only a test that names a `screen` gets one.
export async function open(t, address, { expectsErrors = false, screen, prepare } = {}) {
  const page = screen ? await newPage(screen) : usualPage;
  const complaints = [];
  const listeners = Object.entries({
    console: (message) =>
      expectsErrors || message.text().includes("getImageData") || complaints.push(message.text()),
    pageerror: (error) => complaints.push(String(error)),
    request: (request) =>
      new URL(request.url()).origin === new URL(address).origin || complaints.push(request.url()),
  });
  if (page.url() !== "about:blank") await page.goto("about:blank");
  const stopListening = () => listeners.forEach(([name, listener]) => page.off(name, listener));
  listening.get(page)?.();
  listening.set(page, stopListening);
  for (const [name, listener] of listeners) page.on(name, listener);
  t.after(async () => {
    stopListening();
    await (screen ? page.close() : page.unrouteAll({ behavior: "ignoreErrors" }));
    assert.deepEqual(complaints, []);
  });
  await prepare?.(page);
  await page.goto(address);
  await page.waitForSelector(".timeline");
  await settled(page);
  return page;
}

// Each returns the address of the page for a trace and its options.
export const WAYS = {
  async served(...words) {
    if (!servers.has(words.join())) servers.set(words.join(), await serve(...words));
    return servers.get(words.join()).address;
  },
  exported(...words) {
    if (!exported.has(words.join())) {
      exported.set(words.join(), scratch(`${exported.size}.html`));
      schedwhy("export", ...words, "--to-format", "html", "-o", exported.get(words.join()));
    }
    return pathToFileURL(exported.get(words.join())).href;
  },
};

// Waits until the address has that part, with a value other than `old`.
export async function inAddress(page, name, old = []) {
  const valueIn = (address) => new URLSearchParams(new URL(address).hash.slice(1)).get(name);
  await page.waitForURL((address) => ![null, old.join()].includes(valueIn(address)));
  return valueIn(page.url()).split(",").map(Number);
}

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
  await settled(page);
}

export async function click(page, locator) {
  await locator.click();
  await settled(page);
}

export const showTab = (page, name) => click(page, page.getByRole("tab", { name, exact: true }));
export const panel = (page) => page.locator("[role=tabpanel]:not([hidden])");
export const tip = (page) => page.locator(".tip:not([hidden])").textContent();

export const textsOn = (canvas) => canvas.evaluate(({ texts }) => texts);
export const drawn = (page) => textsOn(page.locator(".timeline canvas"));

// The texts at the left of each lane, from the top down.
export async function labels(page) {
  const { texts, gutter } = await page
    .locator(".timeline canvas")
    .evaluate(({ texts, gutter }) => ({ texts, gutter }));
  const rows = new Map();
  for (const { text, x, y } of texts)
    if (x < gutter && y > 24 && text) rows.set(y, [...(rows.get(y) ?? []), text]);
  return [...rows].sort(([one], [other]) => one - other).map(([y, words]) => ({ y, text: words.join(" ") }));
}

export async function rowOf(page, pattern) {
  const all = await labels(page);
  const row = all.find(({ text }) => pattern.test(text));
  assert.ok(row, `${pattern} among ${all.map(({ text }) => text).join("; ")}`);
  return row.y;
}

// A share of the lanes' width, and pixels from the top. A negative share is on the names.
export const spot = (page, share, y) =>
  page.locator(".timeline canvas").evaluate(
    (canvas, [part, down]) => {
      const { gutter } = canvas;
      const { left, top, width } = canvas.getBoundingClientRect();
      return [left + gutter + part * (width - gutter), top + down];
    },
    [share, y],
  );

export async function colourAt(page, share, y) {
  const read = (canvas, [part, down]) => [
    ...canvas.getContext("2d").getImageData(canvas.gutter + part * (canvas.width - canvas.gutter), down, 1, 1)
      .data,
  ];
  return page.locator(".timeline canvas").evaluate(read, [share, y]);
}

// Returns the options that give a command the same range.
export async function drag(page, from, to) {
  await page.mouse.move(...(await spot(page, from, 60)));
  await page.mouse.down();
  await page.mouse.move(...(await spot(page, to, 60)));
  await page.mouse.up();
  const range = await inAddress(page, "range");
  await settled(page);
  return ["--from", `${range[0]}ns`, "--to", `${range[1]}ns`];
}

export const tableOf = (page) =>
  panel(page)
    .locator("table tr")
    .evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));

export const withoutSpace = (text) => text.replace(/\s/g, "");

// The command's text must have these words, however it wraps them.
export const assertSays = (output, words) =>
  assert.ok(
    words.trim() !== "" && withoutSpace(output).includes(withoutSpace(words)),
    `"${words}" in:\n${output}`,
  );
