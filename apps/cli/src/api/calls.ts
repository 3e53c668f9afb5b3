import {
  agent,
  fieldsOf,
  settings,
  type HistoryItem,
  type Kind,
  type Message,
  type Page,
  type TokenSummary,
  type Validation,
} from '@wakeline/domain';
import { readAll, type CallOptions, type Client } from '@wakeline/sdk';
import { withAttachments } from '../conversations/reply-printer.js';
import type { Shared } from '../flags.js';
import { note, printJson } from '../output.js';
import { connect } from './connect.js';
import { remarkOn } from './remarks.js';
import {
  eventCells,
  EVENT_COLUMNS,
  printEntity,
  printRecord,
  printTable,
  printTexts,
  rowOf,
  type Row,
} from './tables.js';

export interface CommandFlags extends Shared {
  idempotencyKey?: string;
}

/** Waits until the views have this client's writes. The next run of the CLI won't know their position, and must see them. */
export async function settle(client: Client, kind: Kind, id: string): Promise<void> {
  const once = { retryMs: 0 };
  await Promise.allSettled([
    client.query(kind.name, 'get', { id }, once),
    client.query(kind.name, 'events', { id, limit: 1 }, once),
  ]);
}

/** The same with no entity to ask for. A deleted one is `not_found` at once, whether or not the views know yet. */
export async function settleViews(client: Client, kind: Kind, options: CallOptions = {}): Promise<void> {
  await Promise.allSettled([
    client.query(kind.name, 'list', { limit: 1 }, options),
    client.events({ kind: kind.name, newestFirst: true, limit: 1 }, options),
  ]);
}

export async function runCommand(
  kind: Kind,
  id: string,
  verb: string,
  input: object,
  flags: CommandFlags,
): Promise<void> {
  const client = connect(flags);
  const reply = await client.command(kind.name, id, verb, input, { idempotencyKey: flags.idempotencyKey });
  const deleted = kind.erasure !== undefined && (reply.entity as Row).state === 'deleted';
  await (deleted ? settleViews(client, kind, { retryMs: 0 }) : settle(client, kind, id));
  if (flags.json) return printJson(reply);
  if (deleted) return note(`${kind.name} ${id} is deleted`);
  if ('token' in reply && typeof reply.token === 'string') return printToken(reply.token, reply.entity as TokenSummary);
  printTable(kind.columns, [rowOf(kind.columns, reply.entity as Row)]);
  const added = Object.keys(kind.commands[verb]?.adds?.schema.shape ?? {}).filter(
    (key) => !['reached', 'letter'].includes(key),
  );
  if (added.length > 0) printRecord(Object.fromEntries(Object.entries(reply).filter(([key]) => added.includes(key))));
  else if (!reply.event) note('nothing changed');
  const remark = await remarkOn(client, kind, verb, reply);
  if (remark) note(remark);
}

/** Alone on stdout, so that it can go straight into a file or a variable. */
function printToken(token: string, { id, role, expiresAt }: TokenSummary): void {
  console.log(token);
  note(
    `${id} has the role ${role}${expiresAt ? ` until ${expiresAt}` : ''}. Keep the token now; it is not shown again`,
  );
}

/** A list is read to its end, unless `--limit` asks for one page. */
export async function runQuery(kind: Kind, verb: string, input: object, flags: Shared): Promise<void> {
  const client = connect(flags);
  const columns = verb === 'list' ? kind.columns : kind.queries[verb]?.columns;
  const paged = columns !== undefined || verb === 'events';
  const query = kind.queries[verb];
  const hasPages = query && fieldsOf(query.input).some(({ name }) => name === 'limit');
  const result = await (paged && hasPages && !('limit' in input)
    ? readAll(client, kind.name, verb, input)
    : client.query(kind.name, verb, input));
  if (query === settings.queries.validate && !(result as Validation).valid) process.exitCode = 1;
  if (query === agent.queries.can && !(result as { can: boolean }).can) process.exitCode = 1;
  if (flags.json) return printJson(result);
  if (!paged) return printEntity(result as Row);
  const { items, next } = result as Page<unknown>;
  if (items.length === 0) note(`no ${verb === 'list' ? kind.plural : verb} found`);
  else if (!columns) printTable(EVENT_COLUMNS, (items as HistoryItem[]).map(eventCells));
  else if (verb === 'messages') printTexts(columns, (items as Message[]).map(withAttachments));
  else if (['detail', 'reason'].includes(columns.at(-1) ?? '') && verb !== 'list') printTexts(columns, items as Row[]);
  else
    printTable(
      columns,
      (items as Row[]).map((item) => rowOf(columns, item)),
    );
  if (next !== null) note(`for more, add --cursor ${next}`);
}
