// Runs a TypeScript file of this workspace: `node scripts/run.mjs FILE [ARGUMENTS]`. The file finds its own arguments
// from `process.argv[3]` on.
import '../tests/support/isolate.mjs';
import { importSource } from './bundle.mjs';

await importSource(process.argv[2] ?? '');
