import { createInterface } from 'node:readline/promises';
import { findKind, formatCount, retention, validate, WakelineError } from '@wakeline/domain';
import { createClient } from '../api/create-client.js';
import { runCommand, type CommandFlags } from '../api/run-command.js';
import { printNote } from '../output.js';

/** `wakeline retention set`: says how much the rule would erase at once, and asks before it erases anything. */
export async function setRetention(kind: string, input: object, flags: CommandFlags & { yes?: true }): Promise<void> {
  const { keep } = validate(retention.commands.set.input, input);
  const { entities, events, finishedBy } = await createClient(flags).retentions.preview(kind, { keep });
  const { name, plural } = findKind(kind);

  if (entities === 0) {
    printNote(`no ${name} had finished by ${finishedBy}, so this rule erases nothing yet`);
  } else {
    const amount = `${formatCount(entities, name, plural)} with ${formatCount(events, 'event')}`;
    printNote(`this rule erases up to ${amount} at once: those that had finished by ${finishedBy}`);
    if (!flags.yes) await requireConsent();
  }
  await runCommand(retention, kind, 'set', input, flags);
}

async function requireConsent(): Promise<void> {
  if (!process.stdin.isTTY) throw new WakelineError('conflict', 'The rule is not set. To set it, add --yes');

  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question('Erase them for good? [y/N] ').finally(() => terminal.close());
  if (!/^y(es)?$/i.test(answer.trim())) throw new WakelineError('conflict', 'The rule is not set');
}
