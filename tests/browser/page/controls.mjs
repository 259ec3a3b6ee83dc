// How the page answers the mouse, the keyboard, fingers and a server that fails.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  SCREEN,
  WAYS,
  click,
  drag,
  inAddress,
  labels,
  open,
  panel,
  press,
  rowOf,
  showTab,
  spot,
  tableOf,
  tip,
} from "../pages.mjs";
import { jsonOf, serve, settled } from "../support.mjs";
import { FREEZE, HOGS, PIPELINE, SLOW_FRAMES, STACKS, crowd, frames } from "../traces.mjs";

const show = async (t, file, choices = "", options = {}) =>
  open(t, (await WAYS.served(file)) + choices, options);
const failOnce = (page, route) =>
  page.route(`**/api/${route}?*`, (request) => request.fulfill({ status: 500, body: "Out of luck." }), {
    times: 1,
  });

async function tryAgain(page, complaint) {
  assert.match(await page.getByRole("alert").textContent(), complaint);
  await click(page, page.getByRole("button", { name: "Try again" }));
}

test("the first picture waits only for the outline and the lanes, and a panel is asked for when it opens", async (t) => {
  const asked = [];
  const note = (request) => asked.push(/api\/(\w+)/.exec(request.url())?.[1]);
  const page = await show(t, HOGS, "", { prepare: (blank) => blank.on("request", note) });
  t.after(() => page.off("request", note));
  const routes = () => [...new Set(asked)].filter((route) => route && route !== "news");
  assert.deepEqual(routes(), ["outline", "lanes", "findings", "details", "stalls"]);
  await showTab(page, "Flows");
  assert.deepEqual(routes().slice(5), ["flows"]);
});

test("a request that fails shows its error, leaves no old figures, and can be tried again", async (t) => {
  const page = await show(t, STACKS, "", {
    expectsErrors: true,
    prepare: (blank) => failOnce(blank, "findings"),
  });
  await tryAgain(page, /Could not load the findings: Out of luck/);
  const whole = await tableOf(page);
  await failOnce(page, "summary");
  await drag(page, 0.2, 0.4);
  assert.deepEqual(await tableOf(page), []);
  await tryAgain(page, /Could not load the threads' figures/);
  assert.notDeepEqual((await tableOf(page))[1], whole[1]);
  assert.ok((await tableOf(page)).length > 1);

  await failOnce(page, "lanes");
  await press(page, "0");
  await tryAgain(page, /Could not load the lanes/);
  await page.mouse.move(...(await spot(page, 0.5, await rowOf(page, /victim/))));
  assert.match(await tip(page), /^profiled/);
  assert.ok(await page.getByRole("alert").isHidden());

  await failOnce(page, "outline");
  await page.reload();
  await tryAgain(page, /Out of luck/);
  assert.ok((await tableOf(page)).length > 1);
});

test("the page says when its server has gone", async (t) => {
  const server = await serve(HOGS);
  const page = await open(t, server.address, { expectsErrors: true });
  assert.deepEqual(await server.stop(), [0, null]);
  await page.keyboard.press("w");
  assert.match(await page.getByRole("alert").textContent(), /server has gone away/);
});

test("each slow frame among many can be told and picked", async (t) => {
  const page = await show(t, frames(), "#tab=frames");
  const chart = panel(page).locator("canvas");
  const { width, height } = await chart.boundingBox();
  const gaps = await chart.evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(62, canvas.height - 26, 100, 1);
    return data.filter((alpha, place) => place % 4 === 3 && alpha === 0).length;
  });
  assert.ok(gaps >= 15, `${gaps} gaps between the bars in 100 pixels`);
  const { jobs } = jsonOf("jobs", frames()).threads[0];
  const slow = jobs.filter((job) => job.response_ns > 5e6);
  assert.equal(slow.length, Object.keys(SLOW_FRAMES).length);
  for (const { number: job, response_ns, deadline_ns } of slow) {
    const y = height - 22 - (response_ns / deadline_ns) * (height - 34);
    await chart.click({ position: { x: 62 + (job / jobs.length) * (width - 74), y } });
    await page.locator(".explanation").getByText(`job ${job} took`).waitFor();
  }
});

test("lanes can be told apart, stay put when one is pinned, and keep their scrolling", async (t) => {
  const page = await show(t, crowd());
  await page.locator(".timeline").evaluate((lanes) => lanes.scrollBy(0, 200));
  await inAddress(page, "scroll");
  await settled(page);
  const before = await labels(page);
  const texts = before.map(({ text }) => text);
  for (const label of [
    /^twin 100$/,
    /^twin 101$/,
    /^a-pool-of.*….*it-is-1 102$/,
    /^a-pool-of.*….*it-is-2 103$/,
  ])
    assert.ok(
      texts.some((text) => label.test(text)),
      `${label} in ${texts}`,
    );

  await page.reload();
  await settled(page);
  assert.deepEqual(await labels(page), before);

  await page.mouse.click(...(await spot(page, -0.1, before.find(({ text }) => text === "twin 101").y)));
  await settled(page);
  const after = await labels(page);
  const floor = after.find(({ text }) => text === "Pinned").y - 24;
  const above = (rows) => rows.filter(({ y }) => y < floor);
  assert.deepEqual(above(after), above(before));
  assert.ok(after.some(({ text, y }) => text === "twin 101" && y > floor));
});

test("Back returns to the view before a finding, and the panels can be resized", async (t) => {
  const page = await show(t, HOGS, "#view=1000,500000000");
  await press(page, "w");
  const before = await labels(page);
  await click(page, page.locator(".finding").nth(1));
  const view = await inAddress(page, "view");
  await page.goBack();
  const [from, to] = await inAddress(page, "view", view);
  await settled(page);
  assert.equal(Math.round((to - from) / 1e6), 350);
  assert.deepEqual(await labels(page), before);
  assert.ok(await page.locator(".explanation").isHidden());

  const height = async () => (await page.locator(".panels").boundingBox()).height;
  const [first, { x, y }] = [await height(), await page.getByRole("separator").boundingBox()];
  await page.mouse.move(x + 300, y + 4);
  await page.mouse.down();
  await page.mouse.move(x + 300, y - 96);
  await page.mouse.up();
  await page.getByRole("separator").press("ArrowDown");
  assert.equal(Math.round((await height()) - first), 60);
});

test("a search finds what --pid and --thread do, and a process by its name", async (t) => {
  const page = await show(t, FREEZE);
  const { threads } = jsonOf("summary", FREEZE);
  const { pid } = threads[0];
  for (const [search, ...filter] of [
    [String(pid), "--pid", String(pid)],
    [threads.find(({ tid }) => tid === pid).name, "--pid", String(pid)],
    ["bio_*", "--thread", "bio_*"],
    ["b?o_[a-c]*", "--thread", "b?o_[a-c]*"],
  ]) {
    await page.getByRole("searchbox").fill(search);
    const expected = jsonOf("summary", FREEZE, ...filter).threads.map(({ tid }) => String(tid));
    assert.deepEqual(
      (await tableOf(page))
        .slice(1)
        .map((row) => row[2])
        .sort(),
      expected.sort(),
      search,
    );
  }
});

test("the keyboard reaches everything, and Space does not scroll", async (t) => {
  const page = await show(t, PIPELINE, "#search=gzip", { screen: { viewport: { width: 700, height: 600 } } });
  await press(page, "Space");
  await page.locator(".finding").first().focus();
  await press(page, "Space");
  assert.deepEqual(await inAddress(page, "finding"), [1]);
  assert.equal(await page.evaluate(() => scrollY), 0);
  await page.getByRole("button", { name: "Close the explanation" }).press("Enter");

  await page.locator(".timeline").focus();
  await press(page, "ArrowDown", "ArrowDown", "Space");
  assert.equal((await inAddress(page, "pins")).length, 1);
  await press(page, ".");
  assert.match(await tip(page), /^gzip/);
  await press(page, "Enter");
  assert.match(await page.locator(".explanation h3").textContent(), /^gzip/);

  await press(page, "4");
  await panel(page).locator("canvas").focus();
  await press(page, "ArrowDown");
  assert.doesNotMatch(await tip(page), /^all/);

  await press(page, "6");
  const controls = await page.evaluate(() => {
    const all = [
      ...document.querySelectorAll(
        "button, input, select, summary, [role=button], [role=separator], .timeline",
      ),
    ];
    window.unreached = new Set(all.filter((control) => control.checkVisibility()));
    addEventListener("focusin", ({ target }) => window.unreached.delete(target));
    document.querySelector("input").focus();
    return window.unreached.size;
  });
  for (let turn = 0; turn < controls + 3; ++turn) await page.keyboard.press("Tab");
  assert.deepEqual(await page.evaluate(() => [...window.unreached].map((control) => control.outerHTML)), []);
});

test("a pinch zooms", async (t) => {
  const page = await show(t, HOGS, "#view=100000000,500000000", { screen: { ...SCREEN, hasTouch: true } });
  const screen = await page.context().newCDPSession(page);
  const [x, y] = await spot(page, 0.5, 100);
  const touch = (type, ...offsets) =>
    screen.send("Input.dispatchTouchEvent", {
      type,
      touchPoints: offsets.map((offset, id) => ({ x: x + offset, y, id })),
    });
  await touch("touchStart", -50, 50);
  await touch("touchMove", -200, 200);
  await touch("touchEnd");
  await settled(page);
  const [from, to] = await inAddress(page, "view", [1e8, 5e8]);
  assert.deepEqual(
    [from, to].map((time) => Math.round(time / 1e7)),
    [25, 35],
  );
});
