import { pipeline } from 'node:stream/promises';
import { conversation, type Message, type StreamItem } from '@wakeline/domain';
import { runCommand, type CommandFlags } from '../api/calls.js';
import { connect } from '../api/connect.js';
import { writeWhole } from '../files.js';
import type { Shared } from '../flags.js';
import { note, printableLines, printJson } from '../output.js';
import { stopSignal } from '../signals.js';
import { fileAt, imageAt, type ContextFile } from './attachments.js';
import { ReplyPrinter, transcriptOf } from './reply-printer.js';

export function send(
  id: string,
  input: { images?: string[]; files?: ContextFile[] },
  flags: CommandFlags & { image?: string[]; file?: string[] },
): Promise<void> {
  const images = flags.image && [...(input.images ?? []), ...flags.image.map(imageAt)];
  const files = flags.file && [...(input.files ?? []), ...flags.file.map(fileAt)];
  const attached = (images ?? files) && { text: '', ...input, ...(images && { images }), ...(files && { files }) };
  return runCommand(conversation, id, 'send', attached ?? input, flags);
}

export async function exportOne(
  id: string,
  input: { format?: 'json' | 'markdown'; minPosition?: number },
  flags: Shared & { out?: string },
): Promise<void> {
  const { out, json } = flags;
  const format = input.format ?? (!json && /\.(md|markdown)$/i.test(out ?? '') ? 'markdown' : 'json');
  const client = connect(flags);
  if (input.minPosition) await client.conversations.get(id, { minPosition: input.minPosition });
  const parts = client.export(id, { format });
  if (out) return writeWhole(out, parts).then(() => (json ? undefined : note(`wrote ${id} to ${out}`)));
  async function* shown(): AsyncGenerator<string> {
    for await (const part of parts) yield process.stdout.isTTY ? printableLines(part) : part;
  }
  await pipeline(shown(), process.stdout, { end: false });
}

/** Follows until it is stopped. */
export async function stream(id: string, { after }: { after?: number }, flags: Shared): Promise<void> {
  const client = connect(flags);
  // The stream itself would wait for ever for a Wakeline that is not there.
  await client.conversations.get(id);
  const printer = new ReplyPrinter({ live: true, label: 'model> ' });
  for await (const item of client.stream(id, { after, signal: stopSignal() })) {
    const said = saidIn(item);
    if (flags.json) printJson(item);
    else if (said) printer.aside(transcriptOf(said));
    else printer.take(item);
  }
  printer.endLine();
}

/** A message that was not streamed. */
function saidIn(item: StreamItem): Message | undefined {
  return item.type === 'message' && (item.message.turn === undefined || item.message.role === 'agent')
    ? item.message
    : undefined;
}
