import { failedWith } from "../protocol/failure.ts";
import type { Api } from "../protocol/methods.ts";

/** Cancels one prompt, whether it runs or waits, and no other. Returns whether it has ended. It is safe to repeat. */
export async function cancelPrompt(api: Api, session: string, promptId: string): Promise<boolean> {
  try {
    return (await api("cancel", { session, promptId })).ended;
  } catch (error) {
    if (!failedWith(error, "daemon.version_skew", "host.version_skew")) throw error;
  }
  // The first release cancels whichever turn runs, so look whose it is first.
  try {
    await api("queue", { session, remove: promptId });
    return true;
  } catch (error) {
    if (!failedWith(error, "prompt.not_found")) throw error;
  }
  const running = (await api("info", { session })).session.promptId;
  return running !== promptId || (await api("cancel", { session })).ended;
}
