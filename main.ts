import { systemIo } from "./src/cli/io.ts";
import { run } from "./src/cli/run.ts";

Deno.exit(await run(Deno.args, systemIo()));
