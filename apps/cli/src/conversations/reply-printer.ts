import { counted, shorten, whyCut, type Message, type StreamItem, type Turn } from '@wakeline/domain';
import { note, printableLines } from '../output.js';

const RESULT_CHARS = 200;

/** Its text then also names its images, files and calls, and the other agent. */
export function withAttachments(message: Message): Message {
  const { text, images = [], files = [], calls = [], from, to, tool } = message;
  const names = [
    ...(images.length > 0 ? [counted(images.length, 'image')] : []),
    ...files.map(({ path }) => path),
    ...calls.map(({ tool, input }) => `${tool} ${input}`),
  ];
  const other = from ? `[from ${from.conversation}]` : to ? `[to ${to}]` : tool && `[${tool}]`;
  return { ...message, text: [other, text, ...names.map((name) => `[${name}]`)].filter(Boolean).join(' ') };
}

export function transcriptOf(message: Message): string {
  const who = message.from ? 'agent' : message.role === 'user' ? 'you' : message.role;
  return `${who}> ${printableLines(withAttachments(message).text)}`;
}

/** Puts replies on stdout, and what became of them on stderr. */
export class ReplyPrinter {
  /** The text of the reply that is on the screen, as the model wrote it. */
  private shown = '';
  /** Half a surrogate pair, whose other half is in the next chunk. */
  private held = '';
  private midLine = false;
  private warned = false;

  /** Unless `live`, a reply is printed once it is in the log: a program that reads it can't take back a void start. */
  constructor(private readonly options: { live: boolean; label: string }) {}

  take(item: StreamItem): void {
    if (item.type === 'start') this.discard('a worker took the turn over, and the reply begins again');
    else if (item.type === 'chunk' && this.options.live) this.stream(item.text);
    else if (item.type === 'end') this.end(item);
    else if (item.type === 'message' && item.message.role === 'model') this.complete(item.message.text);
    if (item.type === 'start' && item.warning && !this.warned) note(item.warning);
    if (item.type === 'start') this.warned = item.warning !== undefined;
    if (item.type === 'message') this.tools(item.message);
  }

  aside(line: string): void {
    this.endLine();
    console.log(line);
  }

  endLine(): void {
    if (this.midLine) process.stdout.write('\n');
    this.midLine = false;
  }

  /** A call that needs approval is shown whole. */
  private tools({ calls = [], tool, text, failed }: Message): void {
    const brief = (all: string): string => shorten(all, RESULT_CHARS);
    for (const { tool, input, state } of calls)
      note(state === 'asked' ? `${tool} needs approval: ${input}` : `${tool} ${brief(input)}`);
    if (tool) note(`${tool} ${failed ? 'failed' : 'gave'}: ${brief(text)}`);
  }

  private stream(chunk: string): void {
    const text = this.held + chunk;
    this.held = /[\ud800-\udbff]$/.exec(text.slice(-1))?.[0] ?? '';
    this.write(text.slice(0, text.length - this.held.length));
  }

  private write(text: string): void {
    if (!text) return;
    process.stdout.write((this.shown ? '' : this.options.label) + printableLines(text));
    this.shown += text;
    this.midLine = !text.endsWith('\n');
  }

  private complete(text: string): void {
    if (!text.startsWith(this.shown)) this.discard('the reply was kept as follows');
    this.write(text.slice(this.shown.length));
    this.endLine();
    [this.shown, this.held] = ['', ''];
  }

  private discard(why: string): void {
    this.endLine();
    if (this.shown) note(why);
    [this.shown, this.held] = ['', ''];
  }

  private end({ outcome, error, trimmed, finishReason, warning }: Turn): void {
    this.discard('that text was not kept');
    if (trimmed) note(`the model did not see ${counted(trimmed, 'earlier message')}, to fit its context`);
    if (warning) note(warning);
    const cut = whyCut(finishReason);
    if (cut && !error) note(cut.replace('The', 'the'));
    if (error) note(`${error.message} (${error.reason})`);
    else if (outcome !== 'completed') note(`the turn ${outcome === 'failed' ? outcome : `was ${outcome}`}`);
  }
}
