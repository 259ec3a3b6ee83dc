// Takes the README's picture of the viewer, from a recording of shop_demo:
// node tests/browser/picture.mjs TRACE docs/viewer.png
import { launch, serve, settled } from "./support.mjs";

const [trace, picture] = process.argv.slice(2);
const server = await serve(trace);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1360, height: 800 } });
await page.goto(server.address);
await page.getByRole("tab", { name: "Waits", exact: true }).click();
await settled(page);
await page.screenshot({ path: picture });
await browser.close();
await server.stop();
