import { readFileSync, writeFileSync } from 'node:fs';
import { FILES_WITH_GENERATED_PARTS, regenerate } from './generated-parts.js';

for (const file of FILES_WITH_GENERATED_PARTS) writeFileSync(file, regenerate(readFileSync(file, 'utf8')));
