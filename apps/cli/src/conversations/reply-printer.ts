import { counted, shorten, whyCut, type Message, type StreamItem, type Turn } from '@wakeline/domain';
import { printNote, sanitizeText } from '../output.js';

const MAX_TOOL_TEXT_CHARS = 200;
const HIGH_SURROGATE = /[\ud800-\udbff]/;

interface ReplyPrinterOptions {
  /**
   * Whether to print a reply's draft as it streams. Otherwise a reply is printed only once it is in the log, because a
   * draft may be discarded, and a program that reads the output can't take text back.
   */
  isLive: boolean;
  /** Printed before each reply, such as `model> `. */
  label: string;
}

/** Prints a conversation's stream: the model's replies on stdout, and notes on tool calls and failures on stderr. */
export class ReplyPrinter {
  /** The part of the current reply that has been printed, as the model wrote it. */
  private printedText = '';
  /** The first half of a surrogate pair whose second half is in the next chunk. */
  private pendingSurrogate = '';
  private isMidLine = false;
  /** Whether the previous `start` had a warning. The warnings of consecutive starts are printed only once. */
  private hasWarned = false;

  constructor(private readonly options: ReplyPrinterOptions) {}

  print(item: StreamItem): void {
    switch (item.type) {
      case 'start':
        this.discardDraft('a worker took the turn over, and the reply begins again');
        if (item.warning && !this.hasWarned) printNote(item.warning);
        this.hasWarned = item.warning !== undefined;
        break;
      case 'chunk':
        if (this.options.isLive) this.printChunk(item.text);
        break;
      case 'message':
        if (item.message.role === 'model') this.completeReply(item.message.text);
        printToolNotes(item.message);
        break;
      case 'end':
        this.discardDraft('that text was not kept');
        printTurnEndNotes(item);
        break;
    }
  }

  /** Prints a line that is not part of a reply, on a line of its own. */
  printLine(line: string): void {
    this.endLine();
    console.log(line);
  }

  endLine(): void {
    if (this.isMidLine) process.stdout.write('\n');
    this.isMidLine = false;
  }

  private printChunk(chunk: string): void {
    const text = this.pendingSurrogate + chunk;
    const lastUnit = text.slice(-1);
    this.pendingSurrogate = HIGH_SURROGATE.test(lastUnit) ? lastUnit : '';
    this.write(text.slice(0, text.length - this.pendingSurrogate.length));
  }

  private write(text: string): void {
    if (!text) return;
    const label = this.printedText ? '' : this.options.label;
    process.stdout.write(label + sanitizeText(text));
    this.printedText += text;
    this.isMidLine = !text.endsWith('\n');
  }

  /** Prints what the stored reply has beyond the printed draft, or the whole reply if it differs from the draft. */
  private completeReply(storedText: string): void {
    if (!storedText.startsWith(this.printedText)) this.discardDraft('the reply was kept as follows');
    this.write(storedText.slice(this.printedText.length));
    this.endLine();
    this.resetReply();
  }

  /** Printed text can't be taken back, so if there is any, the note says why it no longer counts. */
  private discardDraft(note: string): void {
    this.endLine();
    if (this.printedText) printNote(note);
    this.resetReply();
  }

  private resetReply(): void {
    this.printedText = '';
    this.pendingSurrogate = '';
  }
}

function printToolNotes(message: Message): void {
  for (const { tool, input, state } of message.calls ?? []) {
    // The user must see all of a call in order to approve it.
    if (state === 'asked') printNote(`${tool} needs approval: ${input}`);
    else printNote(`${tool} ${shorten(input, MAX_TOOL_TEXT_CHARS)}`);
  }
  if (message.tool) {
    printNote(`${message.tool} ${message.failed ? 'failed' : 'gave'}: ${shorten(message.text, MAX_TOOL_TEXT_CHARS)}`);
  }
}

function printTurnEndNotes({ outcome, error, trimmed, finishReason, warning }: Turn): void {
  if (trimmed) printNote(`the model did not see ${counted(trimmed, 'earlier message')}, to fit its context`);
  if (warning) printNote(warning);
  if (error) return printNote(`${error.message} (${error.reason})`);

  const truncationReason = whyCut(finishReason);
  if (truncationReason) printNote(truncationReason.replace('The', 'the'));
  if (outcome === 'failed') printNote('the turn failed');
  else if (outcome !== 'completed') printNote(`the turn was ${outcome}`);
}
