// Opens pages for the tests, and reads and works them as a user does. All share one browser, and one server or
// exported file for each trace.
import assert from "node:assert/strict";
import { after, before } from "node:test";
import { pathToFileURL } from "node:url";
import { launch, schedwhy, serve, settled } from "./support.mjs";
import { scratch } from "./traces.mjs";

let browser;
let context;
const servers = new Map();
const exported = new Map();
export const SCREEN = { viewport: { width: 1400, height: 900 } };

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
    fillText.call(this, text, x, y, ...more);
  };
}

export function shareBrowser() {
  before(async () => {
    browser = await launch();
    context = await browser.newContext(SCREEN);
  });
  after(() => Promise.all([browser.close(), ...[...servers.values()].map((server) => server.stop())]));
}

// Any complaint of the page, and any request to another place, fails the test.
export async function open(t, address, { expectsErrors = false, screen, prepare } = {}) {
  const page = await (screen ? browser.newPage(screen) : context.newPage());
  const complaints = [];
  page.setDefaultTimeout(15000);
  page.on("console", (message) => expectsErrors || complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(String(error)));
  page.on("request", (request) => new URL(request.url()).origin === new URL(address).origin || complaints.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(complaints, []);
  });
  await page.addInitScript(recordTexts);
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
  const value = await page.waitForFunction(
    ([key, before]) => ![null, before].includes(new URLSearchParams(location.hash.slice(1)).get(key)) && location.hash,
    [name, old.join()],
  );
  return new URLSearchParams((await value.jsonValue()).slice(1)).get(name).split(",").map(Number);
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

// The width of the names, on a wide screen and with short names.
const GUTTER = 210;

// The texts at the left of each lane, from the top down.
export async function labels(page, gutter = GUTTER) {
  const rows = new Map();
  for (const { text, x, y } of await drawn(page))
    if (x < gutter && y > 24 && text) rows.set(y, [...(rows.get(y) ?? []), text]);
  return [...rows].sort(([one], [other]) => one - other).map(([y, texts]) => ({ y, text: texts.join(" ") }));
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
    (canvas, [gutter, part, down]) => {
      const { left, top, width } = canvas.getBoundingClientRect();
      return [left + gutter + part * (width - gutter), top + down];
    },
    [GUTTER, share, y],
  );

export async function colourAt(page, share, y) {
  const read = (canvas, [gutter, part, down]) =>
    [...canvas.getContext("2d").getImageData(gutter + part * (canvas.width - gutter), down, 1, 1).data];
  return page.locator(".timeline canvas").evaluate(read, [GUTTER, share, y]);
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
  panel(page).locator("table tr").evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));

export const withoutSpace = (text) => text.replace(/\s/g, "");

// The command's text must have these words, however it wraps them.
export const assertSays = (output, words) =>
  assert.ok(words.trim() !== "" && withoutSpace(output).includes(withoutSpace(words)), `"${words}" in:\n${output}`);
