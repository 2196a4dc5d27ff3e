/** `deno task chaos [SEED] [FAULTS]` */
import { World } from "../support/world.ts";
import { chaos } from "./chaos.ts";

const [seed = 1, faults = 200] = Deno.args.map(Number);
await using world = new World();
console.log("Nothing was lost, repeated or out of order:", await chaos(world, { seed, faults }));
