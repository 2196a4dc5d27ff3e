/** The daemon as a systemd user unit or a launchd agent. The launchd form follows its manual, untested. */
import { type Home, homeHash } from "./home.ts";
import { resolveForWrite } from "./paths.ts";

/** How one home's daemon is handed to the service manager. */
export interface Service {
  file: string;
  /** The file's text, for a daemon that `argv` runs. */
  text(argv: string[]): string;
  /** What makes the manager read the file and start it at every login. */
  enable: string[][];
  disable: string[];
  start: string[];
}

/** The service of this home. A home other than the default has its hash in the name. */
export function serviceFor(home: Home, os: string = Deno.build.os): Service {
  const name = home.path === resolveForWrite(`${home.user}/.acpmux`)
    ? "acpmux"
    : `acpmux-${homeHash(home.path)}`;
  return os === "darwin" ? launchdAgent(name, home) : systemdUnit(`${name}.service`, home);
}

function systemdUnit(unit: string, home: Home): Service {
  const systemctl = (...args: string[]) => ["systemctl", "--user", ...args];
  const quote = (word: string) => JSON.stringify(word).replaceAll("%", "%%");
  return {
    file: `${home.user}/.config/systemd/user/${unit}`,
    // `$` is expanded in the arguments, but not in the program's own path.
    text: ([program, ...args]) =>
      `[Unit]
Description=acpmux daemon

[Service]
ExecStart=${[program!, ...args.map((arg) => arg.replaceAll("$", "$$$$"))].map(quote).join(" ")}
Environment=${quote(`ACPMUX_HOME=${home.path}`)}
Restart=on-failure
# Agents outlive the daemon, and the next one adopts them.
KillMode=process

[Install]
WantedBy=default.target
`,
    enable: [systemctl("daemon-reload"), systemctl("enable", unit)],
    disable: systemctl("disable", unit),
    start: systemctl("start", unit),
  };
}

function launchdAgent(label: string, home: Home): Service {
  const file = `${home.user}/Library/LaunchAgents/${label}.plist`;
  const string = (text: string) =>
    `<string>${text.replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`)}</string>`;
  return {
    file,
    text: (argv) =>
      `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
  <key>Label</key>${string(label)}
  <key>ProgramArguments</key><array>${argv.map(string).join("")}</array>
  <key>EnvironmentVariables</key><dict><key>ACPMUX_HOME</key>${string(home.path)}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>Crashed</key><true/></dict>
  <key>AbandonProcessGroup</key><true/>
</dict></plist>
`,
    enable: [["launchctl", "load", "-w", file]],
    disable: ["launchctl", "unload", "-w", file],
    start: ["launchctl", "start", label],
  };
}
