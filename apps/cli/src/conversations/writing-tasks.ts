// The verbs that ask a model to write a text for an entity. Each such writing task runs as a conversation of its own.
import { persona, project, WakelineError, type Kind } from '@wakeline/domain';
import { pause, type Client, type Reply } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import { runCommand, type CommandFlags } from '../api/run-command.js';
import { printJson, printNote } from '../output.js';
import { ReplyPrinter } from './reply-printer.js';

const POLL_INTERVAL_MS = 50;
/** If no worker has started the task after this long, the user is told how to give up. */
const WAIT_NOTE_DELAY_MS = 4000;

type WritingFlags = CommandFlags & { wait?: boolean };

/** What the text is written for: a persona, or one stage of a project. */
interface WritingTarget {
  /** The conversation that is writing the text, until the target has the result. */
  conversation: string | null;
  error: string | null;
}

interface WritingTask {
  kind: Kind;
  id: string;
  verb: string;
  input: object;
  readTarget: (client: Client) => Promise<WritingTarget>;
}

/** `wakeline persona backstory`: has a model write the persona's backstory. */
export function writeBackstory(id: string, input: object, flags: WritingFlags): Promise<void> {
  const readTarget = (client: Client): Promise<WritingTarget> => client.personas.get(id);
  return runWritingTask({ kind: persona, id, verb: 'backstory', input, readTarget }, flags);
}

/** `wakeline project write`: has a model write one stage of the project. */
export function writeStage(id: string, input: { stage?: string }, flags: WritingFlags): Promise<void> {
  const stage = input.stage ?? '';
  const readTarget = (client: Client): Promise<WritingTarget> => client.projects.stage(id, { stage });
  return runWritingTask({ kind: project, id, verb: 'write', input, readTarget }, flags);
}

/** Starts the task, prints the text as the model writes it, and waits until the target has the text. */
async function runWritingTask({ kind, id, verb, input, readTarget }: WritingTask, flags: WritingFlags): Promise<void> {
  if (!flags.wait) return runCommand(kind, id, verb, input, flags);

  const client = createClient(flags);
  const reply = await client.command(kind.name, id, verb, input, flags);
  const { conversation, position } = reply as Reply & { conversation: string };
  const printer = new ReplyPrinter({ isLive: process.stdout.isTTY === true, label: '' });
  const waitNote = `waiting for a worker; \`wakeline conversation abort ${conversation}\` gives up`;
  const waitNoteTimer = setTimeout(() => printNote(waitNote), WAIT_NOTE_DELAY_MS);

  let target = await readTarget(client);
  // A task that was refused at once has no turn, so its stream would never have an `end`.
  if (!target.error) {
    for await (const item of client.stream(conversation, { after: position })) {
      if (item.type === 'start') clearTimeout(waitNoteTimer);
      if (item.type === 'end') break;
      if (!flags.json) printer.print(item);
    }
  }
  clearTimeout(waitNoteTimer);

  while (target.conversation === conversation) {
    await pause(POLL_INTERVAL_MS);
    target = await readTarget(client);
  }
  if (target.error) throw new WakelineError('conflict', target.error);
  if (flags.json) printJson(target);
}
