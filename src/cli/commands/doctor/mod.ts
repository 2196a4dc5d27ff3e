import { command } from "../../framework/command.ts";

export const doctor = command({
  brief: "Check this machine, and print the fix for what is wrong",
  description: "It exits with 1 when a check fails. A warning does not count.",
  flags: {
    repair: {
      brief: "Set a damaged database aside, and copy every readable session into a new one",
      details: "The agents keep running. A database that is sound is left alone.",
    },
    "find-damage": { brief: "Print what is wrong with the database, for the daemon", hidden: true },
  },
  examples: [["acpmux doctor", "When something does not work"], [
    "acpmux doctor --repair",
    "After store.damaged",
  ]],
  async run(context, flags) {
    if (flags.repair) return await (await import("./repair.ts")).repair(context);
    if (!flags["find-damage"]) return await (await import("./examine.ts")).examineHere(context);
    context.io.out((await import("../../../store/integrity.ts")).findDamage(context.home.database) ?? "");
  },
});
