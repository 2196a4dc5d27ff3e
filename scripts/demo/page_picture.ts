/** The page on a desktop and on a phone, side by side in one picture. @module */

import { chromium } from "playwright-core";
import { findProgram } from "../../src/system/paths.ts";
import { ScriptError } from "../build/project.ts";
import type { Machines } from "./machines.ts";

const HEIGHT = 780;
const SCREENS = [
  { viewport: { width: 1280, height: HEIGHT }, colorScheme: "light" },
  { viewport: { width: 360, height: HEIGHT }, colorScheme: "dark", isMobile: true, hasTouch: true },
] as const;

export async function pictureOfPage(machines: Machines, path: string): Promise<void> {
  const executablePath = findProgram("chromium", Deno.env.get("PATH") ?? "");
  if (!executablePath) throw new ScriptError("The picture of the page needs chromium on the PATH");
  await using browser = await chromium.launch({ executablePath });
  const images: string[] = [];
  for (const screen of SCREENS) {
    const page = await browser.newPage(screen);
    await page.goto(await machines.pairingLink());
    if (!("isMobile" in screen)) {
      await page.locator("a.session", { hasText: "box/flaky" }).click();
      await page.locator(".line.added").waitFor();
    }
    await page.locator("button:enabled", { hasText: /^Allow$/ }).waitFor();
    const source = `data:image/png;base64,${(await page.screenshot()).toString("base64")}`;
    images.push(`<img src="${source}" style="border: 1px solid #8886; border-radius: 14px">`);
  }
  const sheet = await browser.newPage();
  await sheet.setContent(`<div style="display: inline-flex; gap: 24px">${images.join("")}</div>`);
  await sheet.locator("div").screenshot({ path, omitBackground: true });
}
