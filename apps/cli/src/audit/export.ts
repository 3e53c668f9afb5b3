import { pipeline } from 'node:stream/promises';
import { counted } from '@wakeline/domain';
import type { EXPORT_FORMATS, Selection } from '@wakeline/domain';
import { exportEvents } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import { writeFileAtomically } from '../files.js';
import type { CommonFlags } from '../flags.js';
import { printNote } from '../output.js';

/** `wakeline export`: streams the events that match a filter to a file or to stdout. */
export async function exportAuditTrail(
  filter: Selection,
  flags: CommonFlags & { format?: keyof typeof EXPORT_FORMATS; out?: string },
): Promise<void> {
  const { out } = flags;
  const format = flags.format ?? (/\.csv$/i.test(out ?? '') ? 'csv' : 'jsonl');

  let eventCount = 0;
  async function* readChunks(): AsyncGenerator<string> {
    for await (const chunk of exportEvents(createClient(flags), filter, format)) {
      eventCount += chunk.events;
      yield chunk.text;
    }
  }

  if (!out) return pipeline(readChunks(), process.stdout, { end: false });
  await writeFileAtomically(out, readChunks());
  printNote(`wrote ${counted(eventCount, 'event')} to ${out}`);
}
