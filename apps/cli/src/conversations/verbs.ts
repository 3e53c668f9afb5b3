// The verbs of `wakeline conversation` that do more than make one API call.
import { pipeline } from 'node:stream/promises';
import { conversation, type Message, type StreamItem } from '@wakeline/domain';
import { createClient } from '../api/create-client.js';
import { runCommand, type CommandFlags } from '../api/run-command.js';
import { writeFileAtomically } from '../files.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote, sanitizeText } from '../output.js';
import { listenForStop } from '../signals.js';
import { readContextFile, readImageAsDataUrl, type ContextFile } from './attachments.js';
import { ReplyPrinter } from './reply-printer.js';
import { transcriptLineOf } from './transcript.js';

/** `wakeline conversation send`: sends a message, with the local files that `--image` and `--file` name. */
export function sendMessage(
  id: string,
  input: { images?: string[]; files?: ContextFile[] },
  flags: CommandFlags & { image?: string[]; file?: string[] },
): Promise<void> {
  // A message that has an attachment needs no text.
  const message = flags.image || flags.file ? { text: '', ...input } : { ...input };
  if (flags.image) message.images = [...(input.images ?? []), ...flags.image.map(readImageAsDataUrl)];
  if (flags.file) message.files = [...(input.files ?? []), ...flags.file.map(readContextFile)];
  return runCommand(conversation, id, 'send', message, flags);
}

/** `wakeline conversation export`: streams a whole conversation, as JSON or Markdown, to a file or to stdout. */
export async function exportConversation(
  id: string,
  input: { format?: 'json' | 'markdown'; minPosition?: number },
  flags: CommonFlags & { out?: string },
): Promise<void> {
  const { out, json } = flags;
  const isMarkdownFile = /\.(md|markdown)$/i.test(out ?? '');
  const format = input.format ?? (isMarkdownFile && !json ? 'markdown' : 'json');
  const client = createClient(flags);

  // This query only waits until the view has reached that position.
  if (input.minPosition) await client.conversations.get(id, { minPosition: input.minPosition });
  const chunks = client.export(id, { format });

  if (out) {
    await writeFileAtomically(out, chunks);
    if (!json) printNote(`wrote ${id} to ${out}`);
  } else {
    await pipeline(sanitizeIfTerminal(chunks), process.stdout, { end: false });
  }
}

/** `wakeline conversation stream`: prints a conversation's messages as they come, until a signal stops it. */
export async function streamConversation(id: string, { after }: { after?: number }, flags: CommonFlags): Promise<void> {
  const client = createClient(flags);
  // This query fails if Wakeline is not running. The stream would retry for ever.
  await client.conversations.get(id);

  const printer = new ReplyPrinter({ isLive: true, label: 'model> ' });
  for await (const item of client.stream(id, { after, signal: listenForStop() })) {
    const message = unstreamedMessageOf(item);
    if (flags.json) printJson(item);
    else if (message) printer.printLine(transcriptLineOf(message));
    else printer.print(item);
  }
  printer.endLine();
}

async function* sanitizeIfTerminal(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  for await (const chunk of chunks) yield process.stdout.isTTY ? sanitizeText(chunk) : chunk;
}

/** Returns the item's message if it arrived whole: a message outside any turn, or a message between agents. */
function unstreamedMessageOf(item: StreamItem): Message | undefined {
  if (item.type !== 'message') return undefined;
  const { message } = item;
  return message.turn === undefined || message.role === 'agent' ? message : undefined;
}
