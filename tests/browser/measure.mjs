// For tools/bench: opens the viewer on a file in a browser that is already running, and prints what it took as JSON.
import { readFileSync } from "node:fs";
import { launch, serve, settled } from "./support.mjs";

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
page.setDefaultTimeout(120000);
const start = performance.now();
const server = await serve(process.argv[2]);
await page.goto(server.address);
await page.waitForSelector('.timeline[aria-busy="false"]');
const firstPicture = performance.now() - start;
await page.waitForSelector(".finding, .calm");
const findings = performance.now() - start;
const api = (route) =>
  page.evaluate(async (name) => (await fetch(`api/${name}${location.search}`)).json(), route);
await api("details");
const { to: end } = await api("outline");
await settled(page);

// From a new view to the frame that has its lanes, at every zoom from the whole trace to a ten-millionth of it.
const zooms = [];
for (let turn = 1; turn <= 140; ++turn) {
  const length = Math.max(Math.round(end / 10 ** ((turn % 28) / 4) - turn), 1000);
  const from = Math.round((end - length) * ((turn * 0.618) % 1));
  zooms.push(
    await page.evaluate(
      (address) =>
        new Promise((resolve) => {
          const timeline = document.querySelector(".timeline");
          const asked = performance.now();
          let wasBusy = false;
          const watcher = new MutationObserver(() => {
            wasBusy ||= timeline.ariaBusy === "true";
            if (!wasBusy || timeline.ariaBusy === "true") return;
            watcher.disconnect();
            resolve(performance.now() - asked);
          });
          watcher.observe(timeline, { attributeFilter: ["aria-busy"] });
          location.hash = address;
        }),
      `view=${from},${from + length}`,
    ),
  );
}

await page.keyboard.press("0");
await settled(page);
const frames = await page.evaluate(async () => {
  const times = [];
  for (let last = await new Promise(requestAnimationFrame); times.length < 200; ) {
    document.querySelector(".timeline").scrollBy(0, 30);
    const now = await new Promise(requestAnimationFrame);
    times.push(now - last);
    last = now;
  }
  return times;
});
const peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1]) * 1024;
console.log(JSON.stringify({ firstPicture, findings, zooms, frames, peak }));
await browser.close();
await server.stop();
