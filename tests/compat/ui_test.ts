/** The screens beside a released machine. */
import { scriptedMachine } from "../support/fleet.ts";
import { CHROMIUM, paired } from "../support/page.ts";
import { withEachRelease } from "../support/releases.ts";
import { ANSWER, ui } from "../support/ui.ts";
import { needs } from "../support/world.ts";

for (const old of ["host", "daemon"]) {
  withEachRelease(
    `ui starts, talks and approves on a released ${old}`,
    needs("tmux"),
    async (world, release) => {
      const box = scriptedMachine(world, "box").use(release.binary);
      const laptop = old === "host" ? scriptedMachine(world, "laptop") : box;
      if (old === "host") await world.link(laptop, box);
      else await box.ok(["daemon", "start"]);
      const screen = await ui(laptop.use(world.binary));
      await screen.press("n");
      await screen.shows(/Agent +scripted/);
      if (old === "host") await screen.press("Right");
      await screen.press("Up");
      await screen.enter("ask execute deploy");
      await screen.shows(ANSWER);
      await screen.press("y");
      await screen.shows("allowed by person");
      await screen.type("see @");
      await screen.shows("So @ completes no files");
    },
  );
}

withEachRelease(
  "the page starts, talks and approves on a released host",
  CHROMIUM,
  async (world, release) => {
    const [laptop, box] = [
      scriptedMachine(world, "laptop"),
      scriptedMachine(world, "box").use(release.binary),
    ];
    await world.link(laptop, box);
    const page = await paired(laptop);
    await page.getByRole("link", { name: "New" }).click();
    await page.getByLabel("Host", { exact: true }).selectOption("box");
    await page.prompt("ask execute deploy", "Start");
    await page.button("Always…").click();
    await page.getByRole("dialog").getByRole("alert").getByText("acpmux daemon restart").waitFor();
    await page.button("Close").click();
    await page.button("Allow").click();
    await page.shows("allowed by person");
  },
);
