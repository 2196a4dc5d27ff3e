/** `deno task generate`: writes the completions, the reference pages and tables, and the client's tables. @module */

import { join } from "node:path";
import { ROOT } from "./build/project.ts";
import { generatedFiles } from "./generated.ts";

for (const [path, text] of Object.entries(generatedFiles())) Deno.writeTextFileSync(join(ROOT, path), text);
