// The main path in Firefox, served and exported.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { jsonOf, schedwhy, serve, settled } from "./support.mjs";
import { PIPELINE, scratch } from "./traces.mjs";

// Without names to look up, it can reach no host but by its address.
const OFFLINE = {
  "network.dns.disabled": true,
  "network.connectivity-service.enabled": false,
  "network.captive-portal-service.enabled": false,
};

async function walkThrough(page, address) {
  const textOf = (selector) => page.$eval(selector, (element) => element.textContent);
  const { findings } = jsonOf("explain", PIPELINE);
  await page.goto(address);
  await settled(page);
  assert.equal(await textOf(".sentence"), findings[0].text);

  const place = findings.findIndex(({ start_ns }) => start_ns !== null);
  await page.click(`[data-key=finding-${place}]`);
  await settled(page);
  assert.match(await textOf(".lines h3"), new RegExp(`^${findings[place].name} `));
  const lanes = await page.$eval(".timeline", (element) => element.getBoundingClientRect().toJSON());
  await page.mouse.move(lanes.x + 105 + lanes.width / 2, lanes.y + 62);
  assert.match(await textOf(".tip"), new RegExp(`^${findings[place].name} .*Click for the reason`));

  for (const [key, picture] of Object.entries({
    2: "canvas",
    3: "canvas",
    4: "canvas",
    5: "table",
    6: "svg path",
    7: ".stages",
    1: "table",
  })) {
    await page.keyboard.press(key);
    await settled(page);
    const box = await page.$eval(`[role=tabpanel]:not([hidden]) ${picture}`, (element) =>
      element.getBoundingClientRect().toJSON(),
    );
    assert.ok(box.width > 20, `the picture of panel ${key}`);
  }
  await page.evaluate(() => history.back());
  // In Firefox 140, the page's policy against eval also stops waitForFunction.
  for (let tries = 0; tries < 300 && (await textOf(".sentence")) !== findings[0].text; ++tries)
    await sleep(100);
  assert.equal(await textOf(".sentence"), findings[0].text);
}

test("Firefox opens on the first finding, and shows each panel", async (t) => {
  const [server, browser] = await Promise.all([
    serve(PIPELINE),
    puppeteer.launch({
      browser: "firefox",
      executablePath: "/usr/bin/firefox-esr",
      extraPrefsFirefox: OFFLINE,
      defaultViewport: { width: 1400, height: 900 },
    }),
  ]);
  t.after(() => Promise.all([browser.close(), server.stop()]));
  const [page] = await browser.pages();
  const errors = [];
  page.on("pageerror", (error) => errors.push(String(error)));
  await walkThrough(page, server.address);
  schedwhy("export", PIPELINE, "--to-format", "html", "-o", scratch("page.html"));
  await walkThrough(page, pathToFileURL(scratch("page.html")).href);
  assert.deepEqual(errors, []);
});
