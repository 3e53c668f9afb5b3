import '../tests/support/isolate.mjs';
import { importSource } from './bundle.mjs';

await importSource(process.argv[2] ?? '');
