// The verbs that ask personas, which are characters that a model plays, for their opinions, and print those opinions.
import { feedback } from '@wakeline/domain';
import { pause } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import { runCommand, type CommandFlags } from '../api/run-command.js';
import { printRecordsWithText } from '../api/tables.js';
import { printJson, printNote, sanitizeText } from '../output.js';
import { readImageAsDataUrl } from './attachments.js';

const POLL_INTERVAL_MS = 200;
/** If the opinions are not all written after this long, the user is told that they can be read later. */
const WAIT_NOTE_DELAY_MS = 20_000;

interface FeedbackFlags extends CommandFlags {
  wait?: boolean;
  screenshot?: string;
}

/** `wakeline feedback request`: asks for the opinions, with the image that `--screenshot` names. */
export function requestFeedback(id: string, input: object, flags: FeedbackFlags): Promise<void> {
  const fullInput = flags.screenshot ? { ...input, screenshot: readImageAsDataUrl(flags.screenshot) } : input;
  return collectOpinions('request', id, fullInput, flags);
}

/** `wakeline feedback retry`: asks again for the opinions that failed. */
export function retryFeedback(id: string, input: object, flags: FeedbackFlags): Promise<void> {
  return collectOpinions('retry', id, input, flags);
}

async function collectOpinions(
  verb: 'request' | 'retry',
  id: string,
  input: object,
  flags: FeedbackFlags,
): Promise<void> {
  if (!flags.wait) return runCommand(feedback, id, verb, input, flags);

  const client = createClient(flags);
  await client.command(feedback.name, id, verb, input, flags);

  const waitNote = `the personas are still writing; \`wakeline feedback get ${id}\` shows them later`;
  const waitNoteTimer = setTimeout(() => printNote(waitNote), WAIT_NOTE_DELAY_MS);
  let result = await client.feedback.get(id);
  while (result.state === 'writing') {
    await pause(POLL_INTERVAL_MS);
    result = await client.feedback.get(id);
  }
  clearTimeout(waitNoteTimer);

  const hasFailed = result.state === 'failed';
  if (hasFailed) process.exitCode = 1;
  if (flags.json) return printJson(result);

  const opinions = result.opinions.map((opinion) => ({ ...opinion, comment: opinion.comment ?? opinion.error ?? '' }));
  printRecordsWithText(['name', 'rating', 'comment'], opinions);
  if (result.summary) console.log(`\n${sanitizeText(result.summary)}`);
  if (hasFailed) printNote(`\`wakeline feedback retry ${id}\` asks again for those that failed`);
}
