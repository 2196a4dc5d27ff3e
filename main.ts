import { systemIo } from "./src/cli/framework/io.ts";
import { run } from "./src/cli/run.ts";

Deno.exit(await run(Deno.args, systemIo()));
