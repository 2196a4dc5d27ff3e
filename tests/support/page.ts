/**
 * The page in a real Chromium. The world closes the browser.
 *
 *     const page = await paired(laptop, PHONE);      // a Playwright page, on the inbox
 *     await page.getByRole("button", { name: "Allow", exact: true }).click();
 *     await audit(page, "inbox");                    // accessibility, overflow and errors
 *
 * With `ACPMUX_SHOTS` set to a folder, `audit` also leaves a picture there.
 */
import assert from "node:assert/strict";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { asPerson } from "./pty.ts";
import { findProgram, needs } from "./world.ts";

export const CHROMIUM = needs("chromium", "script");
export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };
export const DESKTOP = { viewport: { width: 1400, height: 860 } };

/** `{ url, code, expiresAt }` of a new pairing link, on a free port. */
export async function pairingLink(machine, ...flags) {
  const { listen } = await machine.json(["web", "ls"]);
  const { code, output } = await asPerson(machine, [
    "web",
    "--json",
    ...listen ? [] : ["--listen", "127.0.0.1:0"],
    ...flags,
  ]);
  assert.equal(code, 0, output);
  return JSON.parse(output);
}

/** A page of a new browser profile. It resolves no name but `*.test`, which is loopback. */
export async function browserPage(world, options = DESKTOP) {
  if (!world.browser) {
    const args = [
      "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
      "--no-proxy-server",
      "--ignore-certificate-errors",
    ];
    world.browser = await chromium.launch({ executablePath: findProgram("chromium"), args });
    world.defer(() => world.browser.close());
  }
  const page = await (await world.browser.newContext(options)).newPage();
  page.setDefaultTimeout(30_000);
  page.errors = [];
  page.on("pageerror", (error) => page.errors.push(error.stack));
  page.on(
    "console",
    (message) => /Content Security Policy/.test(message.text()) && page.errors.push(message.text()),
  );
  return Object.assign(page, {
    button: (name) => page.getByRole("button", { name, exact: true }),
    shows: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    /** Opens a session from the list. */
    async open(ref) {
      await page.evaluate(() => location.hash = "#/sessions");
      await page.locator("a.session", { has: page.getByText(ref, { exact: true }) }).first().click();
      await page.getByRole("region", { name: "Transcript" }).waitFor();
    },
    async prompt(text, button = "Send") {
      await page.getByLabel("Prompt", { exact: true }).fill(text);
      await page.button(button).click();
    },
  });
}

export async function paired(machine, options) {
  const [page, { url }] = await Promise.all([browserPage(machine.world, options), pairingLink(machine)]);
  await page.goto(url);
  await page.getByRole("heading", { name: "Needs you" }).waitFor();
  return page;
}

/** Checks what is on the screen, in light and in dark. */
export async function audit(page, name) {
  await page.evaluate(`globalThis.axe || (() => { ${axe.source} })()`);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const [folder, { width }] = [Deno.env.get("ACPMUX_SHOTS"), page.viewportSize()];
    if (folder) await page.screenshot({ path: `${folder}/${name}-${width}-${colorScheme}.png` });
    const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
    assert.deepEqual(
      violations.map(({ id, nodes }) =>
        `${name}, ${colorScheme}: ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`
      ),
      [],
    );
  }
  const overflowing = await page.evaluate(() =>
    [...document.querySelectorAll("html, .scroll, .bar, .dock, dialog")].filter((it) =>
      it.scrollWidth > it.clientWidth
    ).map((it) => it.className)
  );
  assert.deepEqual([overflowing, page.errors], [[], []], name);
}
