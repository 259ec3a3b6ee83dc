// Takes the README's picture of the viewer: node tests/browser/picture.mjs TRACE docs/viewer.png
import { launch, serve, settled } from "./support.mjs";

const [trace, picture] = process.argv.slice(2);
const server = await serve(trace);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1360, height: 760 } });
await page.goto(server.address);
await page.locator(".finding").first().click();
await page.getByRole("tab", { name: "Frames" }).click();
await page.waitForSelector(".chart canvas");
await page.waitForSelector(".causes");
await settled(page);
await page.screenshot({ path: picture });
await browser.close();
await server.stop();
