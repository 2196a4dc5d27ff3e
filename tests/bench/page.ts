/** The page in Chromium. */
import { gzipSync } from "node:zlib";
import { DESKTOP, paired, PHONE } from "../support/page.ts";
import { startIdleSessions } from "./idle_sessions.ts";
import { report } from "./measure.ts";
import { benchMachine } from "./peers.ts";

/** Notes each frame that takes over 50 ms, which is as fine as the browser reports. */
function noteLongFrames() {
  globalThis.longFrames = [];
  new PerformanceObserver((list) =>
    globalThis.longFrames.push(...list.getEntries().map(({ duration }) => duration))
  )
    .observe({ type: "long-animation-frame" });
}

export async function page(world) {
  const laptop = await benchMachine(world);
  await startIdleSessions(laptop, 498);
  for (const [name, screen] of Object.entries({ desktop: DESKTOP, phone: PHONE })) {
    await laptop.ok(["new", "-n", name]);
    const page = await paired(laptop, screen);
    if (name === "desktop") {
      const script = await (await fetch(new URL("/page.js", page.url()))).bytes();
      report("its script, compressed", gzipSync(script, { level: 9 }).length / 1000, "kB", { most: 120 });
    }
    await page.evaluate((name) => location.hash = `#/s/${name}`, name);
    await page.shows("Nothing has been said yet");
    await page.evaluate(noteLongFrames);
    await page.prompt("stream 100000 100");
    await page.waitForFunction(
      () => document.querySelector(".transcript .column").textContent.includes(".99999"),
      null,
      { polling: 500 },
    );
    for (let step = 0; step < 20; step++) {
      await page.evaluate(() => document.querySelector(".transcript .scroll").scrollBy(0, -1500));
      await page.waitForTimeout(100);
    }
    await page.evaluate(() => location.hash = "#/sessions");
    await page.waitForTimeout(2000);
    const frames = await page.evaluate(() => globalThis.longFrames);
    const note = `${frames.length} over 50 ms: ${frames.map(Math.round).join(" ")}`;
    report(`the longest frame on a ${name}, or 50`, Math.max(50, ...frames), "ms", { note, most: 100 });
    await page.context().close();
  }
}
