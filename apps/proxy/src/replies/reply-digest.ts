import { estimateTokens, isObject, MAX_RECORDED_TOOLS, sliceText } from '@wakeline/domain';

/** @limit money The text of a reply that a transcript keeps. The client gets all of a longer reply. */
const MAX_REPLY_CHARS = 1_000_000;

/**
 * What the proxy keeps of a reply while it passes the reply on: its text, its tool calls, its usage and how it ended.
 * Each method takes any value from a provider, and ignores a value that is missing or of another type.
 */
export class ReplyDigest {
  id: string | undefined;
  model: string | undefined;
  readonly toolNames: string[] = [];
  readonly finishReasons = new Set<string>();
  webSearches = 0;
  /** The provider's own object of counts. */
  usage: Record<string, unknown> | undefined;
  /** Whether those counts came with or after the end of the reply. Some servers give running counts earlier. */
  isUsageFinal = false;
  hasFailed = false;
  private wholeText = '';
  /** The deltas since the last whole text. */
  private partialText = '';
  private otherTokens = 0;

  get text(): string {
    return this.wholeText + this.partialText;
  }

  get estimatedOutputTokens(): number {
    return estimateTokens(this.text) + this.otherTokens;
  }

  identify(id: unknown, model: unknown): void {
    if (typeof id === 'string') this.id ??= id;
    if (typeof model === 'string') this.model ??= model;
  }

  addText(text: unknown): void {
    if (typeof text !== 'string' || text === '') return;
    this.partialText = '';
    this.wholeText += this.fit(text);
  }

  /** For an API that repeats its deltas as a whole text, which then takes their place. */
  addPartialText(text: unknown): void {
    if (typeof text === 'string') this.partialText += this.fit(text);
  }

  /** Reasoning is counted, and is not kept. */
  addReasoning(text: unknown): void {
    if (typeof text === 'string') this.otherTokens += estimateTokens(text);
  }

  /** The call's input follows as text. */
  addToolCall(name: unknown): void {
    if (typeof name !== 'string' || name === '') return;
    if (this.toolNames.length < MAX_RECORDED_TOOLS) this.toolNames.push(name);
    this.addText(`${this.wholeText ? '\n' : ''}[calls ${name}] `);
  }

  finish(reason: unknown): void {
    if (typeof reason === 'string' && reason !== '') this.finishReasons.add(reason);
  }

  /** Anthropic gives the counts of the input first, and may then leave them out or send them as null. */
  setUsage(usage: unknown): void {
    if (!isObject(usage)) return;
    const givenCounts = Object.entries(usage).filter(([, count]) => count !== null);
    this.usage = { ...this.usage, ...Object.fromEntries(givenCounts) };
    this.isUsageFinal = this.finishReasons.size > 0;
  }

  fail(error: unknown): void {
    if (!error) return;
    this.hasFailed = true;
    this.addText(`${this.wholeText ? '\n' : ''}[error] ${typeof error === 'string' ? error : JSON.stringify(error)}`);
  }

  private fit(text: string): string {
    const room = MAX_REPLY_CHARS - this.wholeText.length - this.partialText.length;
    if (text.length <= room) return text;
    this.otherTokens += estimateTokens(text.slice(room));
    return sliceText(text, 0, room);
  }
}
