import {
  agent,
  hasInputField,
  settings,
  type HistoryItem,
  type Kind,
  type Message,
  type Page,
  type Validation,
} from '@wakeline/domain';
import { readAll } from '@wakeline/sdk';
import { withAttachmentLabels } from '../conversations/transcript.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote } from '../output.js';
import { createClient } from './create-client.js';
import { EVENT_COLUMNS, eventCellsOf } from './event-cells.js';
import { printEntity, printRecords, printRecordsWithText, printTable, type Row } from './tables.js';

/** Except in `list`, a last column with one of these names is printed in full. */
const TEXT_COLUMNS = ['detail', 'reason'];

/**
 * `wakeline <kind> <verb>`, for a verb that only reads: sends the query, and prints the result.
 * A list is read to its end, unless `--limit` asks for one page.
 */
export async function runQuery(kind: Kind, verb: string, input: object, flags: CommonFlags): Promise<void> {
  const client = createClient(flags);
  const query = kind.queries[verb];
  const columns = verb === 'list' ? kind.columns : query?.columns;
  const isList = columns !== undefined || verb === 'events';
  const hasPages = query && hasInputField(query.input, 'limit');
  const shouldReadAll = isList && hasPages && !('limit' in input);
  const result = shouldReadAll
    ? await readAll(client, kind.name, verb, input)
    : await client.query(kind.name, verb, input);

  // These two queries answer yes or no, so a script gets the answer as the exit code.
  if (query === settings.queries.validate && !(result as Validation).valid) process.exitCode = 1;
  if (query === agent.queries.can && !(result as { can: boolean }).can) process.exitCode = 1;

  if (flags.json) return printJson(result);
  if (!isList) return printEntity(result as Row);

  const { items, next } = result as Page<unknown>;
  if (items.length === 0) printNote(`no ${verb === 'list' ? kind.plural : verb} found`);
  else if (columns) printItems(verb, columns, items);
  else printTable(EVENT_COLUMNS, (items as HistoryItem[]).map(eventCellsOf));
  if (next !== null) printNote(`for more, add --cursor ${next}`);
}

function printItems(verb: string, columns: readonly string[], items: unknown[]): void {
  if (verb === 'messages') return printRecordsWithText(columns, (items as Message[]).map(withAttachmentLabels));

  const endsWithText = verb !== 'list' && TEXT_COLUMNS.includes(columns.at(-1) ?? '');
  if (endsWithText) printRecordsWithText(columns, items as Row[]);
  else printRecords(columns, items as Row[]);
}
