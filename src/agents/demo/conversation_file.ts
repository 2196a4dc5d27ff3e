/** Where the demo agent keeps a conversation: like a real agent, outside acpmux's home. */

/** The folder of its conversations, for an agent with this environment. Without a home it is one that cannot exist. */
export function demoFolder(env: Record<string, string | undefined>): string {
  return `${env.XDG_STATE_HOME || `${env.HOME || "/dev/null"}/.local/state`}/acpmux-demo`;
}

/** The file of one conversation. */
export function demoFile(env: Record<string, string | undefined>, id: string): string {
  return `${demoFolder(env)}/${encodeURIComponent(id)}.jsonl`;
}
