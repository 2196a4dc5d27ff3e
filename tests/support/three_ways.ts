import { scriptedMachine } from "./fleet.ts";
import { sshd } from "./sshd.ts";

/** One host, which `laptop` reaches three ways: as `box` over ssh, as `peer` and as `web`. */
export async function threeWays(world) {
  const [laptop, box] = [
    world.machine("laptop"),
    scriptedMachine(world, "box", { permissionPolicy: "approve-all" }),
  ];
  await sshd(laptop, box);
  box.install();
  await laptop.ok(["host", "add", "box"]);
  await world.link(laptop, box, { name: "peer" });
  await world.link(laptop, box, { name: "web", as: "remote" });
  box.write("work/file", "");
  return { laptop, box };
}
