/** The demo agent's conversations: a line with the folder, and then a line for each update. */
import { demoFile } from "../demo/conversation_file.ts";
import { invalid, type Records } from "./records.ts";
import { type ConversationStorage, exportStored, install, storageEnvironment } from "./storage.ts";

export const demoStorage: ConversationStorage = {
  export: (launch, id, file) => exportStored(launch, id, demoFile(storageEnvironment(launch), id), file),
  import(launch, records) {
    const id = crypto.randomUUID();
    return install(id, demoFile(storageEnvironment(launch), id), imported(records, launch.cwd));
  },
};

async function* imported(records: Records, cwd: string): Records {
  let begun = false;
  for await (const record of records) {
    if (begun) yield record;
    else if (typeof record.cwd === "string") yield { cwd };
    else break;
    begun = true;
  }
  if (!begun) throw invalid("it does not begin with its folder");
}
