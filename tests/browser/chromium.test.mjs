// The tests of the page run in one process, so that they share a browser and their servers.
import { shareBrowser } from "./pages.mjs";

shareBrowser();
await import("./page/answers.mjs");
await import("./page/controls.mjs");
await import("./page/live.mjs");
