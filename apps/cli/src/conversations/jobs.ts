import { feedback, persona, project, WakelineError, type Kind } from '@wakeline/domain';
import { pause, type Client, type Reply } from '@wakeline/sdk';
import { runCommand, type CommandFlags } from '../api/calls.js';
import { connect } from '../api/connect.js';
import { printTexts } from '../api/tables.js';
import { note, printableLines, printJson } from '../output.js';
import { fileAt, imageAt } from './attachments.js';
import { ReplyPrinter } from './reply-printer.js';

const POLL_MS = 50;
const PATIENCE_MS = 4000;

type Flags = CommandFlags & { wait?: boolean };
type Written = { conversation: string | null; error: string | null };

/** Prints the text as it is written, until the entity has it. `read` gives the part of the entity that the job is for. */
async function stream<Part extends Written>(
  kind: Kind,
  [id, verb, input]: [string, string, object],
  flags: Flags,
  read: (client: Client) => Promise<Part>,
): Promise<void> {
  if (!flags.wait) return runCommand(kind, id, verb, input, flags);
  const client = connect(flags);
  const { conversation, position } = (await client.command(kind.name, id, verb, input, flags)) as Reply & {
    conversation: string;
  };
  const printer = new ReplyPrinter({ live: process.stdout.isTTY === true, label: '' });
  const waiting = setTimeout(
    () => note(`waiting for a worker; \`wakeline conversation abort ${conversation}\` gives up`),
    PATIENCE_MS,
  );
  let part = await read(client);
  // One that was refused at once has no turn to end.
  for await (const item of part.error ? [] : client.stream(conversation, { after: position })) {
    if (item.type === 'start') clearTimeout(waiting);
    if (item.type === 'end') break;
    if (!flags.json) printer.take(item);
  }
  clearTimeout(waiting);
  for (; part.conversation === conversation; part = await read(client)) await pause(POLL_MS);
  if (part.error) throw new WakelineError('conflict', part.error);
  if (flags.json) printJson(part);
}

export function backstory(id: string, input: object, flags: Flags): Promise<void> {
  return stream(persona, [id, 'backstory', input], flags, (client) => client.personas.get(id));
}

export function write(id: string, input: { stage?: string }, flags: Flags): Promise<void> {
  return stream(project, [id, 'write', input], flags, (client) =>
    client.projects.stage(id, { stage: input.stage ?? '' }),
  );
}

export function save(id: string, input: object, flags: Flags & { file?: string }): Promise<void> {
  return runCommand(
    project,
    id,
    'save',
    { ...input, ...(flags.file && { content: fileAt(flags.file).content }) },
    flags,
  );
}

export async function stage(id: string, input: object, flags: Flags): Promise<void> {
  const found = await connect(flags).projects.stage(id, input as { stage: string });
  if (flags.json) printJson(found);
  else process.stdout.write(process.stdout.isTTY ? `${printableLines(found.content)}\n` : found.content);
}

export function request(id: string, given: object, flags: Flags & { screenshot?: string }): Promise<void> {
  const input = { ...given, ...(flags.screenshot && { screenshot: imageAt(flags.screenshot) }) };
  return ask('request', id, input, flags);
}

export async function ask(verb: 'request' | 'retry', id: string, input: object, flags: Flags): Promise<void> {
  if (!flags.wait) return runCommand(feedback, id, verb, input, flags);
  const client = connect(flags);
  await client.command(feedback.name, id, verb, input, flags);
  const waiting = setTimeout(
    () => note(`the personas are still writing; \`wakeline feedback get ${id}\` shows them later`),
    5 * PATIENCE_MS,
  );
  let found = await client.feedback.get(id);
  for (; found.state === 'writing'; found = await client.feedback.get(id)) await pause(4 * POLL_MS);
  clearTimeout(waiting);
  if (found.state === 'failed') process.exitCode = 1;
  if (flags.json) return printJson(found);
  printTexts(
    ['name', 'rating', 'comment'],
    found.opinions.map((one) => ({ ...one, comment: one.comment ?? one.error ?? '' })),
  );
  if (found.summary) console.log(`\n${printableLines(found.summary)}`);
  if (found.state === 'failed') note(`\`wakeline feedback retry ${id}\` asks again for those that failed`);
}
