import { startMock } from "./mock_model.ts";
import { setUpAgent } from "./profiles.ts";

export const SLOW = { deadline: 120_000 };

/** A machine whose default is this real agent, with a mock model. `reply` prompts its session `a`. */
export async function machineWith(world, agent) {
  const mock = await startMock();
  world.defer(mock.close);
  const laptop = world.machine();
  laptop.writeConfig({ defaultHarness: agent, harnesses: { [agent]: setUpAgent(laptop, agent, mock.url) } });
  const json = (args) => laptop.json(args, SLOW);
  return { laptop, json, reply: async (prompt) => (await json(["send", "a", prompt])).reply };
}
