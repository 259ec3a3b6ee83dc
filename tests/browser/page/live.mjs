// The live view, and the ways by which a user reaches it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { SCREEN, open, panel, press, rowOf, showTab, spot, tableOf } from "../pages.mjs";
import { SCHEDWHY, inBuild, makeScratch, serve, serveWith } from "../support.mjs";
import { AS_ROOT } from "../traces.mjs";

const NOBODY = "65534";
const generationOf = (message) => Number(new URL(message.url()).searchParams.get("generation"));
const nextRequest = (page, route, isWanted = () => true) =>
  page.waitForResponse((answer) => answer.url().includes(`/api/${route}?`) && isWanted(answer));

async function followLoop(t, choices) {
  const server = await serve(
    "--live",
    "--last",
    "3s",
    "--",
    inBuild("tests/workload"),
    "mark-frames",
    "9000",
    "0.01",
  );
  try {
    return [await open(t, server.address + choices), server];
  } finally {
    t.after(server.stop);
  }
}

const changes = async (locator) => locator.filter({ hasNotText: await locator.textContent() }).waitFor();

test("live: a loop's figures move, and a click counts while the capture moves on", AS_ROOT, async (t) => {
  const [page] = await followLoop(t, "#tab=frames");
  await page.getByLabel("Loop").focus();
  await changes(panel(page).locator(".figures"));

  // Each button is released only after a newer generation has arrived.
  const clickSlowly = async (x, y) => {
    await page.mouse.move(x, y);
    const newer = nextRequest(page, "outline").then((outline) =>
      nextRequest(page, "lanes", (lanes) => generationOf(lanes) === generationOf(outline)),
    );
    await page.mouse.down();
    await newer;
    await page.evaluate(() => new Promise(requestAnimationFrame));
    await page.mouse.up();
  };
  await showTab(page, "Threads");
  const pin = page.getByRole("button", { name: "Pin workload" }).first();
  const centre = await pin.evaluate((button) => ({ ...button.getBoundingClientRect().toJSON() }));
  await clickSlowly(centre.x + 8, centre.y + 8);
  await page.locator('.pin[aria-pressed="true"]').waitFor();
  await clickSlowly(...(await spot(page, 0.5, await rowOf(page, /^workload \d+$/))));
  await page
    .locator(".explanation")
    .locator(".lines h3")
    .getByText(/^workload /)
    .waitFor();
  await page.getByRole("button", { name: /follow again/ }).waitFor();

  await showTab(page, "Waits");
  assert.match((await tableOf(page)).join(), /nanosleep/);
  await page.goBack();
  await changes(page.locator(".facts"));
});

test("live: a held view stays while a second tab follows", AS_ROOT, async (t) => {
  const [page, server] = await followLoop(t, "");
  const told = nextRequest(page, "news", (answer) => answer.url().includes("held=1"));
  await page.keyboard.press("f");
  const held = generationOf(await told);
  // A tab in the background may not be let to ask anything.
  await page.route("**/api/news?*", () => {});
  const facts = await page.locator(".facts").textContent();
  const second = await open(t, server.address, { screen: SCREEN });
  await nextRequest(second, "outline", (answer) => generationOf(answer) > held + 4);

  await press(page, "w", "5");
  assert.ok((await tableOf(page)).length > 1);
  assert.equal(await page.locator(".facts").textContent(), facts);
  await page.unroute("**/api/news?*");
  await page.reload();
  assert.equal(await page.locator(".facts").textContent(), facts);
  await page.getByRole("button", { name: /follow again/ }).click();
  await changes(page.locator(".facts"));
});

test("live: a command that cannot be run gives only the error", AS_ROOT, () => {
  const { status, stdout, stderr } = spawnSync(
    SCHEDWHY,
    ["view", "--live", "--port", "0", "--no-browser", "--", "./missing"],
    { encoding: "utf8" },
  );
  assert.notEqual(status, 0);
  assert.equal(stdout, "");
  assert.match(stderr, /^[^\n]*Cannot run '.\/missing'[^\n]*\n$/);
});

// Passes a local port on to another, as `ssh -L` does. Returns its number.
async function forward(t, port) {
  const tunnel = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    for (const end of [near, far]) end.on("error", () => [near, far].forEach((one) => one.destroy()));
    near.pipe(far).pipe(near);
  }).listen(0, "127.0.0.1");
  t.after(() => tunnel.close());
  await once(tunnel, "listening");
  return tunnel.address().port;
}

test(
  "live: under sudo the user's browser is opened, and a forwarded port reaches the page",
  AS_ROOT,
  async (t) => {
    const shared = makeScratch();
    chmodSync(shared("."), 0o777);
    writeFileSync(
      shared("browser"),
      `#!/bin/sh\necho "$(id -u) $1" >${shared("part")}; mv ${shared("part")} ${shared("opened")}\n`,
      { mode: 0o755 },
    );
    const sudo = { SUDO_UID: NOBODY, SUDO_GID: NOBODY, BROWSER: shared("browser") };
    const server = await serveWith(sudo, "--live", "--", "sh", "-c", "while sleep 0.05; do :; done");
    try {
      for (let tries = 0; tries < 500 && !existsSync(shared("opened")); ++tries) await setTimeout(20);
      const [user, opened] = readFileSync(shared("opened"), "utf8").trim().split(" ");
      assert.equal(user, NOBODY);
      const children = readFileSync(`/proc/${server.pid}/task/${server.pid}/children`, "utf8")
        .trim()
        .split(" ");
      const statuses = children.map((pid) => readFileSync(`/proc/${pid}/status`, "utf8"));
      for (const status of [statuses[0], statuses.find((one) => one.startsWith("Name:\tsh\n"))]) {
        assert.match(status, new RegExp(`^Uid:(\t${NOBODY}){4}$`, "m"));
        assert.match(status, /^CapPrm:\t0+\nCapEff:\t0+$/m);
      }

      const address = new URL(opened);
      address.host = `localhost:${await forward(t, address.port)}`;
      const page = await open(t, address.href);
      assert.equal(new URL(page.url()).port, address.port);
      await page.locator("tbody").getByText("sleep").first().waitFor();
      await changes(page.locator(".facts"));
    } finally {
      t.after(server.stop);
    }
  },
);
