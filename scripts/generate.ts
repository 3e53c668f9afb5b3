// Writes everything in the repository that is generated from the source. A test fails if any of it is out of date.
import { readFileSync, writeFileSync } from 'node:fs';
import { FILES_WITH_GENERATED_PARTS, regenerate } from './generated-parts.js';
import { referencePages } from './reference/pages.js';

for (const file of FILES_WITH_GENERATED_PARTS) writeFileSync(file, regenerate(readFileSync(file, 'utf8')));
for (const [file, text] of Object.entries(referencePages())) writeFileSync(file, text);
