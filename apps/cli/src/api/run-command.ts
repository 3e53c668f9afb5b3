import type { Kind, TokenSummary } from '@wakeline/domain';
import type { Reply } from '@wakeline/sdk';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote } from '../output.js';
import { createClient } from './create-client.js';
import { followUpNoteOf } from './follow-up-notes.js';
import { printFields, printRecords, type Row } from './tables.js';
import { waitForEntityInViews, waitForKindInViews } from './wait-for-views.js';

/**
 * The fields of a reply that only a program has a use for, and that are printed only with `--json`. `reached` is a
 * position in the log, and `letter` is the key of an agent message.
 */
const JSON_ONLY_FIELDS = ['reached', 'letter'];

export interface CommandFlags extends CommonFlags {
  idempotencyKey?: string;
}

/** `wakeline <kind> <verb> <id>`, for a verb that changes an entity: sends the command, and prints the reply. */
export async function runCommand(
  kind: Kind,
  id: string,
  verb: string,
  input: object,
  flags: CommandFlags,
): Promise<void> {
  const client = createClient(flags);
  const reply = await client.command(kind.name, id, verb, input, { idempotencyKey: flags.idempotencyKey });

  const isDeleted = (reply.entity as Row).state === 'deleted' || verb === kind.erasure?.retention?.verb;
  // A deleted entity can't be queried, so the wait is for its kind's list, with no retries.
  if (isDeleted) await waitForKindInViews(client, kind, { retryMs: 0 });
  else await waitForEntityInViews(client, kind, id);

  if (flags.json) return printJson(reply);
  if (isDeleted) return printNote(`${kind.name} ${id} is deleted`);
  if ('token' in reply && typeof reply.token === 'string') return printToken(reply.token, reply.entity as TokenSummary);

  printReply(kind, verb, reply);
  const followUp = await followUpNoteOf(client, kind, verb, reply);
  if (followUp) printNote(followUp);
}

/** Prints the entity, and then any fields that this command adds to its reply, such as a lease. */
function printReply(kind: Kind, verb: string, reply: Reply): void {
  printRecords(kind.columns, [reply.entity as Row]);

  const addedFields = Object.keys(kind.commands[verb]?.replyFields?.schema.shape ?? {});
  const shownFields = addedFields.filter((name) => !JSON_ONLY_FIELDS.includes(name));
  if (shownFields.length > 0) {
    const shownEntries = Object.entries(reply).filter(([name]) => shownFields.includes(name));
    printFields(Object.fromEntries(shownEntries));
  } else if (!reply.event) {
    printNote('nothing changed');
  }
}

/** The token is alone on stdout, so that it can go straight into a file or a variable. */
function printToken(token: string, { id, role, expiresAt }: TokenSummary): void {
  console.log(token);
  const until = expiresAt ? ` until ${expiresAt}` : '';
  printNote(`${id} has the role ${role}${until}. Keep the token now; it is not shown again`);
}
