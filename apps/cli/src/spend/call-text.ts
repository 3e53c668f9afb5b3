import { WakelineError } from '@wakeline/domain';
import { readMessagesOfCall } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import { printRecordsWithText } from '../api/tables.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote } from '../output.js';

/** `wakeline call text`: prints a call's prompt and reply. */
export async function printCallText(id: string, flags: CommonFlags): Promise<void> {
  const client = createClient(flags);
  const text = await readMessagesOfCall(client, id);
  if (!text) {
    const { source } = await client.calls.get(id);
    const why =
      source === 'conversation' ? 'its conversation has it' : "it was not recorded, is erased, or is another owner's";
    throw new WakelineError('not_found', `There is no transcript of the call ${id}: ${why}`);
  }
  if (flags.json) return printJson(text);

  printRecordsWithText(['role', 'text'], text.messages);
  printNote(`\`wakeline transcript delete ${text.transcript}\` erases this, with the text of the calls around it`);
}
