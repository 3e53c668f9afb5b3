import { pipeline } from 'node:stream/promises';
import { counted } from '@wakeline/domain';
import type { EXPORT_FORMATS, Selection } from '@wakeline/domain';
import { exportEvents as partsOf } from '@wakeline/sdk';
import { connect } from '../api/connect.js';
import { writeWhole } from '../files.js';
import type { Shared } from '../flags.js';
import { note } from '../output.js';

export async function exportEvents(
  filter: Selection,
  options: Shared & { format?: keyof typeof EXPORT_FORMATS; out?: string },
): Promise<void> {
  const { out } = options;
  const format = options.format ?? (/\.csv$/i.test(out ?? '') ? 'csv' : 'jsonl');
  let count = 0;
  async function* text(): AsyncGenerator<string> {
    for await (const part of partsOf(connect(options), filter, format)) {
      count += part.events;
      yield part.text;
    }
  }
  if (!out) return pipeline(text(), process.stdout, { end: false });
  await writeWhole(out, text());
  note(`wrote ${counted(count, 'event')} to ${out}`);
}
