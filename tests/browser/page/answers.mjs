// Each picture has the answer of its command, served and exported.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  WAYS,
  assertSays,
  click,
  colourAt,
  drag,
  drawn,
  inAddress,
  labels,
  open,
  panel,
  press,
  rowOf,
  showTab,
  spot,
  tableOf,
  textsOn,
  tip,
  withoutSpace,
} from "../pages.mjs";
import { jsonOf, schedwhy, settled } from "../support.mjs";
import {
  AS_ROOT,
  FREEZE,
  HEALTHY,
  HOGS,
  HOSTILE_NAME,
  MARKS,
  PIPELINE,
  STACKS,
  crowd,
  hostile,
  hour,
  scratch,
  shop,
} from "../traces.mjs";

const QUEUED = [0xe6, 0x9f, 0, 255];
const WAITING = [0xbb, 0xa9, 0xee, 255];

// Each figure of the command line's table has to be in the page's.
async function assertTheTableOf(page, ...words) {
  const [headings, ...lines] = schedwhy("summary", ...words, "--by", "thread", "--top", "0")
    .split("\n\n")
    .find((block) => block.startsWith("THREAD"))
    .split("\n")
    .map((line) => line.split(/ {2,}/));
  const rows = await tableOf(page);
  assert.equal(rows.length - 1, lines.length);
  for (const line of lines) {
    const row = rows.find((one) => one[2] === line[1]);
    for (const heading of ["Thread", "Lifetime", "Running", "Queued", "Waiting", "Idle", "Worst queue"])
      assert.equal(
        row[rows[0].indexOf(heading)],
        line[headings.indexOf(heading.toUpperCase())].replace(/^0 ns$/, "-"),
        `${heading} of ${line[0]}`,
      );
  }
}

const explanationOf = (page) => page.locator(".explanation").textContent();

for (const [way, addressOf] of Object.entries(WAYS)) {
  const show = async (t, words, choices = "") => open(t, (await addressOf(...[words].flat())) + choices);

  test(`${way}: the page opens on the first finding, with explain's words and list`, async (t) => {
    for (const file of [FREEZE, crowd()]) {
      const page = await show(t, file);
      const { findings, stalls } = jsonOf("explain", file);
      const [first] = schedwhy("explain", file)
        .split("\n\n")
        .filter((block) => block.includes(stalls[0].text.slice(0, 30)));
      assert.equal(await page.locator(".sentence").textContent(), findings[0].text);
      assert.equal(withoutSpace(await page.locator(".lines").textContent()), withoutSpace(first));
      assert.deepEqual(
        await page.locator(".finding p").allTextContents(),
        findings.map(({ text }) => text),
      );
      const [listed, all] = [
        await page.locator(".stall p").allTextContents(),
        stalls.map(({ text }) => text),
      ];
      assert.deepEqual(
        listed,
        all.slice(findings.filter(({ start_ns }) => start_ns !== null).length).slice(0, listed.length),
      );
      await rowOf(page, new RegExp(`^${findings[0].name} victim ${findings[0].tid}$`));
      if (file === FREEZE) await assertTheTableOf(page, file);
    }
  });

  test(
    `${way}: a lock has both stacks, its holder and its waiters, and idle time is faint`,
    AS_ROOT,
    async (t) => {
      const page = await show(t, shop());
      const [waiter, holder] = await page.locator(".stack").allTextContents();
      assert.match(waiter, /^clerk .* waited on the mutex price_lock.*look_up_price/);
      assert.match(holder, /^updater .* ran.*rebuild_prices/);
      const [victim, culprit] = [await rowOf(page, /^clerk victim/), await rowOf(page, /^updater culprit/)];
      assert.equal((await labels(page)).filter(({ text }) => text.startsWith("clerk victim")).length, 2);
      assert.ok(
        (await drawn(page)).some(
          ({ text, y }) => y === victim && text.startsWith("the mutex price_lock in look_up_price"),
        ),
      );
      assert.deepEqual(await colourAt(page, 0.5, victim + 7), WAITING);
      // One of the two may be on a line of the grid.
      const idle = [await colourAt(page, 0.1, culprit + 5), await colourAt(page, 0.11, culprit + 5)];
      assert.ok(
        idle.some(([, , , alpha]) => alpha === 0),
        "before its work, the updater is idle",
      );
      await rowOf(page, /A red arrow points to whom a thread held up/);

      await click(page, page.locator("button.object"));
      assert.match(
        await page.locator(".parties").textContent(),
        /^updater \(\d+\) held it 2\d\d ms.*clerk \(\d+\).* waited 2\d\d ms/,
      );
      for (const [row, words] of [
        [/^lock held by/, /^updater .* held it for/],
        [/^clerk waiter/, /^clerk .* waited for/],
      ]) {
        await page.mouse.move(...(await spot(page, 0.5, await rowOf(page, row))));
        assert.match(await tip(page), words);
      }
    },
  );

  test(`${way}: a note opens too, and the address keeps the view`, async (t) => {
    const page = await show(t, HOGS);
    const { findings, trace } = jsonOf("summary", HOGS);
    assert.equal(await page.locator(".sentence").textContent(), findings[0].text);
    await assertTheTableOf(page, HOGS);
    const place = findings.findIndex((one) => one.start_ns !== null);
    const finding = findings[place];
    const at = finding.start_ns - trace.start_ns;
    const [stall] = jsonOf("explain", HOGS, "--thread", String(finding.tid), "--at", `${at + 1}ns`).stalls;

    await click(page, page.locator(".finding").nth(place));
    assert.ok((await explanationOf(page)).includes(stall.causes[0].text));
    const view = await inAddress(page, "view");
    assert.ok(
      view[0] < at && view[1] > at + finding.duration_ns && view[1] - view[0] < 3 * finding.duration_ns,
    );
    await rowOf(page, new RegExp(`^${stall.causes[0].by.name} culprit`));
    await page.mouse.move(...(await spot(page, 0.5, await rowOf(page, /victim/))));
    assert.match(await tip(page), new RegExp(`^${finding.name} .*Queued for core`));

    await page.mouse.wheel(0, -300);
    const zoomed = await inAddress(page, "view", view);
    await press(page, "w");
    const closer = await inAddress(page, "view", zoomed);
    assert.ok(closer[1] - closer[0] < (view[1] - view[0]) / 2);
    const picture = () => page.locator(".timeline canvas").evaluate((canvas) => canvas.toDataURL());
    const before = await picture();
    await page.reload();
    await settled(page);
    assert.ok((await picture()) === before, "the lanes look the same");
  });

  test(`${way}: a range has the figures, the lines and the stacks of the command line`, async (t) => {
    const page = await show(t, STACKS, "#flame=on");
    await press(page, "0");
    const range = await drag(page, 0.35, 0.9);
    await assertTheTableOf(page, STACKS, ...range);

    await showTab(page, "Jobs");
    const [[loop], [whole]] = [jsonOf("jobs", STACKS, ...range).threads, jsonOf("jobs", STACKS).threads];
    assert.ok(loop.job_count < whole.job_count);
    assert.match(
      await panel(page).locator(".figures").textContent(),
      new RegExp(`^${loop.job_count} jobs, .* ${loop.misses} late`),
    );
    await showTab(page, "Queue latency");
    const waits = jsonOf("summary", STACKS, ...range).threads.reduce((sum, one) => sum + one.queued_count, 0);
    assert.match(
      await panel(page).locator(".figures").textContent(),
      new RegExp(`^${waits} waits for a core`),
    );

    await showTab(page, "Flame graph");
    for (const [kind, flags] of [
      ["Off the CPU", ["--off-cpu"]],
      ["On the CPU", []],
    ]) {
      await click(page, page.getByRole("button", { name: kind }));
      const { total } = jsonOf("report", STACKS, ...range, ...flags).profile;
      const [, amount, unit] = /of ([\d.]+) (m?s)/.exec(await panel(page).locator("h3").textContent());
      assert.ok(
        Math.abs((amount * (unit === "s" ? 1e9 : 1e6)) / total - 1) < 0.006,
        `${amount} ${unit} and ${total}`,
      );
      await panel(page)
        .locator("canvas")
        .hover({ position: { x: 20, y: 28 } });
      assert.match(await tip(page), /^profiled/);
    }
  });

  test(`${way}: slow jobs stand beside usual ones, and a wait in a late one tells the miss`, async (t) => {
    const {
      threads: [{ jobs, slow_jobs: contrast }],
      trace,
    } = jsonOf("jobs", MARKS);
    const late = jobs.find((job) => job.missed && job.start_ns - job.release_ns > 2e6);
    const view = [late.release_ns, late.start_ns].map((time) => time - trace.start_ns);
    const page = await show(t, MARKS, `#tab=frames&search=looper&view=${view}`);
    assert.equal(await page.locator(".contrast > p").first().textContent(), contrast.text);
    const widths = await page
      .locator(".pair")
      .first()
      .locator(".shares > span")
      .evaluateAll((bars) => bars.map((bar) => parseFloat(bar.style.width)));
    assert.deepEqual(widths.map(Math.round), [
      100,
      Math.round((100 * contrast.median_ns) / contrast.slow_ns),
    ]);

    await page.mouse.click(...(await spot(page, 0.5, await rowOf(page, /^looper \d+$/))));
    await settled(page);
    assert.match(await explanationOf(page), new RegExp(`job ${late.number} took .*, and overran its period`));

    const chart = panel(page).locator("canvas");
    const { width } = await chart.boundingBox();
    await chart.click({ position: { x: 62 + (4.5 * (width - 74)) / jobs.length, y: 100 } });
    await page.locator(".explanation").getByText("job 5 took").waitFor();

    await showTab(page, "Queue latency");
    const before = await inAddress(page, "stall");
    await panel(page).locator(".entry").first().click();
    const [, start, end] = await inAddress(page, "stall", before);
    assert.equal(end - start, Math.max(...jsonOf("summary", MARKS).threads.map((one) => one.queued_max_ns)));
  });

  test(`${way}: the waits can be sorted and lead to the timeline`, async (t) => {
    const page = await show(t, FREEZE, "#tab=waits");
    const { waits, trace } = jsonOf("waits", FREEZE);
    const counts = async () => (await tableOf(page)).slice(1).map((row) => Number(row[1].replace(",", "")));
    assert.deepEqual(
      await counts(),
      waits.map(({ count }) => count),
    );
    const text = schedwhy("waits", FREEZE, "--top", "0");
    for (const words of await panel(page).locator("td.wide > div > *").allTextContents())
      assertSays(text, words);

    await click(page, panel(page).locator("button.link").first());
    const [, start, end] = await inAddress(page, "stall");
    assert.deepEqual([start, end - start], [waits[0].max_start_ns - trace.start_ns, waits[0].max_ns]);
    await page.mouse.move(...(await spot(page, 0.5, await rowOf(page, /victim/))));
    assert.match(await tip(page), /Waiting: .*nanosleep.*woken by timer/);
    await click(page, page.getByRole("button", { name: "Count" }));
    assert.deepEqual(
      await counts(),
      waits.map(({ count }) => count).sort((one, other) => other - one),
    );
  });

  test(`${way}: a pipeline has its critical path, its graph of waits and its flows`, async (t) => {
    const page = await show(t, PIPELINE);
    const [{ by, steps }] = jsonOf("explain", PIPELINE).findings;
    const listed = await panel(page).locator("li").allTextContents();
    steps.slice(0, 5).forEach(({ name }, place) => assert.ok(listed[place].includes(name), listed[place]));
    const slowest = await rowOf(page, new RegExp(`^${by.name} slowest ${by.tid}`));
    assert.deepEqual(
      await colourAt(page, 0.5, slowest - 10.5),
      [0xb3, 0x26, 0x1e, 255],
      "the path is framed",
    );
    const chart = panel(page).locator("canvas");
    const { y } = (await textsOn(chart)).find(({ text }) => text === by.name);
    await chart.hover({ position: { x: (await chart.boundingBox()).width / 2, y } });
    assert.match(await tip(page), new RegExp(`^${by.name} .*on the path for`));

    await showTab(page, "Who waits");
    const link = panel(page).getByRole("button", { name: /^wc .* waited .* gzip / });
    const node = (name) =>
      page
        .locator(".node")
        .filter({ hasText: new RegExp(`^${name} `) })
        .boundingBox();
    assert.ok((await node("wc")).x < (await node("gzip")).x);
    assert.ok(
      (await page.locator(".nodes title").allTextContents()).includes(await link.textContent()),
      "it has an arrow",
    );
    await click(page, link);
    await rowOf(page, /^wc waiter/);
    await rowOf(page, /^gzip waited for/);

    await showTab(page, "Flows");
    const {
      flows: [route],
      trace,
    } = jsonOf("flows", PIPELINE);
    assert.equal(await page.locator(".route > p").first().textContent(), route.text);
    assert.equal(
      await page.locator(".route").first().locator(".stages .shares").count(),
      route.stages.length,
    );
    await click(page, page.locator(".route button").first());
    assertSays(schedwhy("flows", PIPELINE), await page.locator(".explanation h3").textContent());
    const [from, to] = await inAddress(page, "view");
    for (const { name, start_ns, end_ns } of route.slowest[0].stages) {
      const row = await rowOf(page, new RegExp(`^${name} `));
      if ((end_ns - start_ns) * 100 < to - from) continue;
      const share = ((start_ns + end_ns) / 2 - trace.start_ns - from) / (to - from);
      assert.deepEqual(
        await colourAt(page, share, row - 10.5),
        [0xb3, 0x26, 0x1e, 255],
        `the leg of ${name}`,
      );
    }
  });

  test(`${way}: two traces are compared as by diff, and by their stacks`, async (t) => {
    const page = await show(t, [FREEZE, "--compare", HEALTHY], "#tab=compare");
    const text = schedwhy("diff", HEALTHY, FREEZE);
    const changes = await page.locator(".changes p").allTextContents();
    assert.match(changes[0], /^Problem came/);
    for (const words of changes) assertSays(text, words);
    const [, first] = await tableOf(page);
    assertSays(text, first.slice(0, 3).join(""));

    await click(page, panel(page).getByRole("button", { name: "Off the CPU" }));
    assert.match(
      (await panel(page).locator(".entry").allTextContents()).join("\n"),
      /^\+[\d.]+%debugCommand$/m,
    );
    await panel(page)
      .locator("canvas")
      .hover({ position: { x: 20, y: 8 } });
    const shown = /([\d.]+)% in A, ([\d.]+)% in B/.exec(await tip(page)).slice(1);
    [HEALTHY, FREEZE].forEach((file, place) => {
      const { profile, trace } = jsonOf("report", file, "--off-cpu");
      assert.ok(
        Math.abs(shown[place] - (100 * profile.total) / (trace.end_ns - trace.start_ns)) < 0.2,
        `${shown[place]}% in ${file}`,
      );
    });
  });

  test(`${way}: a wait names a softirq, and the core from which it was moved`, async (t) => {
    const page = await show(t, crowd(), "#search=moved&view=0,50000000");
    const y = await rowOf(page, /^moved 11/);
    await page.mouse.move(...(await spot(page, 0.1, y)));
    assert.match(await tip(page), /: 10.0 ms.*woken by net_rx softirq/);
    await page.mouse.move(...(await spot(page, 0.5, y)));
    assert.match(
      await tip(page),
      /Queued for core 0: 30.1 ms.*woken by net_rx softirq.*then moved to core 1/,
    );
  });

  test(`${way}: the jobs between idle waits have a lane and a chart`, async (t) => {
    const page = await show(t, crowd(), "#search=moved&view=0,50000000&tab=frames");
    await page.mouse.move(...(await spot(page, 0.5, await rowOf(page, /^jobs \(between idle waits\)/))));
    assert.match(await tip(page), /^Job 1: 35.0 ms/);
    const loops = jsonOf("jobs", crowd()).threads;
    const place = loops.findIndex(({ name }) => name === "moved");
    assert.equal(await page.locator("option").count(), loops.length);
    await page.getByLabel("Loop", { exact: true }).selectOption({ index: place });
    assert.equal(
      await panel(page).locator(".figures").textContent(),
      `${loops[place].job_count} job, between idle waits`,
    );
  });

  test(`${way}: names are text, and can be searched, sorted and pinned`, async (t) => {
    const page = await show(t, hostile());
    await page.locator(".causes").getByText(HOSTILE_NAME).waitFor();
    for (const key of "2345671") await press(page, key);
    assert.equal(await page.locator("h1").textContent(), "<i>.txt");
    assert.equal(await page.locator("b, i, img").count(), 0);
    const names = async () => (await tableOf(page)).slice(1).map((row) => row[1]);
    await page.getByRole("button", { name: "Running" }).click();
    assert.deepEqual(await names(), ["<!--", HOSTILE_NAME]);
    await page.keyboard.press("/");
    await page.keyboard.type("SCRIPT");
    assert.deepEqual(await names(), [HOSTILE_NAME]);
    await page.getByRole("button", { name: `Pin ${HOSTILE_NAME}` }).click();
    assert.equal((await inAddress(page, "pins")).length, 1);
    await page.keyboard.press("?");
    assert.ok(await page.getByRole("dialog").isVisible());

    schedwhy("export", hostile(), "--to-format", "svg", "-o", scratch("still.svg"));
    const texts = await page.evaluate(
      (svg) =>
        [...new DOMParser().parseFromString(svg, "image/svg+xml").querySelectorAll("svg > text")].map(
          (text) => text.textContent,
        ),
      readFileSync(scratch("still.svg"), "utf8"),
    );
    assert.ok(texts.includes(`${HOSTILE_NAME} (10)`));
  });

  test(`${way}: a stall of 10 ms shows in an hour, and its mark can be hit`, async (t) => {
    const page = await show(t, hour(), "#search=victim");
    assert.equal(
      await page.getByText("full detail only around its stalls").count(),
      way === "exported" ? 1 : 0,
    );
    assert.deepEqual(await colourAt(page, 0.5, await rowOf(page, /^victim/)), QUEUED);
    const [x, y] = await spot(page, 0.5, -38);
    await page.mouse.click(x + 9, y);
    await page.locator(".causes").getByText("culprit").waitFor();
    await page.getByRole("button", { name: "Close the explanation" }).click();
    assert.ok(await page.locator(".explanation").isHidden());
  });
}
