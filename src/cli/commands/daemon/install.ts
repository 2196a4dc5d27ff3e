import { command } from "../../framework/command.ts";

export const install = command({
  brief: "Have systemd or launchd run the daemon",
  description:
    "Writes a systemd user unit or a launchd agent that starts the daemon at login and after a crash. " +
    "Stopping or restarting it leaves the agents running. Only a listener, notifyCommand or a machine that kills " +
    "processes at logout needs this: otherwise any command starts the daemon.",
  flags: {
    print: { brief: "Only show the file", conflicts: ["remove"] },
    remove: { brief: "Take the service away again" },
  },
  examples: [["acpmux daemon install", "On a host whose listener should always be up"]],
  async run(context, { print, remove }) {
    const { manageService } = await import("./install_service.ts");
    await manageService(context, print ? "print" : remove ? "remove" : "install");
  },
});
