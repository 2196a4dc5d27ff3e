import { systemIo } from "./src/cli/framework/io.ts";
import { run } from "./src/cli/run.ts";

// Not awaited, because the bundle's lazy chunks import this file and would wait for it. A command that never
// settles leaves the status that is set here.
Deno.exitCode = 1;
run(Deno.args, systemIo()).then(Deno.exit);
