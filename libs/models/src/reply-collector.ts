import type { LanguageModelV3StreamPart, SharedV3ProviderMetadata } from '@ai-sdk/provider';
import { CONVERSATION_LIMITS } from '@wakeline/domain';
import { BadReply } from './diagnosis.js';
import type { Generation, ToolCall } from './generation.js';
import type { ReplyPart } from './provider-data.js';
import { reasoningFieldIn } from './requests/openai-compatible.js';
import { ThinkTagSplitter, type Split } from './think-tags.js';

type PartOf<Type> = Extract<ReplyPart, { type: Type }>;

/** A call whose input may still be arriving. */
interface Call extends ToolCall {
  part: PartOf<'call'>;
  isFinished: boolean;
}

/** Puts one reply together from its stream: the answer's text, the reasoning and the tool calls, in their order. */
export class ReplyCollector {
  readonly parts: ReplyPart[] = [];
  readonly calls: Call[] = [];
  // The three maps hold the parts that are still being streamed, by the stream's id for each.
  private readonly openTexts = new Map<string, PartOf<'text'>>();
  private readonly openReasoning = new Map<string, PartOf<'reasoning'>>();
  private readonly openCalls = new Map<string, Call>();
  private readonly splitter = new ThinkTagSplitter();
  /** The reasoning that came in `<think>` tags. */
  private tagged: PartOf<'reasoning'> | undefined;
  private reasoningField: SharedV3ProviderMetadata | undefined;
  private hiddenChars = 0;

  constructor(private readonly listener: Pick<Generation, 'onText' | 'onReasoning'>) {}

  take(event: LanguageModelV3StreamPart): void {
    if ('providerExecuted' in event && event.providerExecuted) return;
    switch (event.type) {
      case 'raw':
        this.reasoningField ??= reasoningFieldIn(event.rawValue);
        return;
      case 'text-start':
      case 'text-delta':
      case 'text-end':
        return this.takeText(event);
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        return this.takeReasoning(event);
      case 'tool-input-start':
        this.openCalls.set(event.id, this.addCall(event.id, event.toolName));
        return;
      case 'tool-input-delta':
        return this.takeInput(event.id, event.delta);
      case 'tool-call':
        return this.finishCall(event);
      case 'finish':
        return this.deliver(this.splitter.end());
      default:
        return;
    }
  }

  private takeText(event: Extract<LanguageModelV3StreamPart, { type: `text-${string}` }>): void {
    const part = this.openTexts.get(event.id) ?? this.add({ type: 'text', length: 0 });
    part.metadata = event.providerMetadata ?? part.metadata;
    if (event.type === 'text-end') this.openTexts.delete(event.id);
    else this.openTexts.set(event.id, part);
    if (event.type === 'text-delta') this.deliver(this.splitter.take(event.delta));
  }

  private takeReasoning(event: Extract<LanguageModelV3StreamPart, { type: `reasoning-${string}` }>): void {
    const part = this.openReasoning.get(event.id) ?? this.add({ type: 'reasoning', text: '' });
    part.metadata = event.providerMetadata ?? part.metadata ?? this.reasoningField;
    if (event.type === 'reasoning-end') this.openReasoning.delete(event.id);
    else this.openReasoning.set(event.id, part);
    if (event.type === 'reasoning-delta') this.addReasoning(part, event.delta);
  }

  private deliver({ reasoning, answer }: Split): void {
    if (reasoning) {
      this.tagged ??= this.add({ type: 'reasoning', text: '', inTags: true });
      this.addReasoning(this.tagged, reasoning);
    }
    if (!answer) return;
    const part = this.parts.findLast((known) => known.type === 'text');
    if (part) part.length += answer.length;
    this.listener.onText(answer);
  }

  private addReasoning(part: PartOf<'reasoning'>, delta: string): void {
    this.countHidden(delta);
    part.text += delta;
    if (delta) this.listener.onReasoning?.(delta);
  }

  private addCall(id: string, toolName: string): Call {
    const part = this.add({ type: 'call', id });
    const call = { toolName, input: '', part, isFinished: false };
    this.calls.push(call);
    return call;
  }

  private takeInput(id: string, delta: string): void {
    this.countHidden(delta);
    const call = this.openCalls.get(id);
    if (call) call.input += delta;
  }

  private finishCall(event: Extract<LanguageModelV3StreamPart, { type: 'tool-call' }>): void {
    const call = this.openCalls.get(event.toolCallId) ?? this.addCall(event.toolCallId, event.toolName);
    this.openCalls.delete(event.toolCallId);
    call.input = event.input;
    call.isFinished = true;
    call.part.metadata = event.providerMetadata;
  }

  private add<Type extends ReplyPart['type']>(part: PartOf<Type> & { type: Type }): PartOf<Type> {
    this.parts.push(part);
    return part;
  }

  /** A local model can go round in circles for ever. Callers limit the answer, and this limits reasoning and calls. */
  private countHidden(delta: string): void {
    const most = CONVERSATION_LIMITS.replyChars;
    this.hiddenChars += delta.length;
    if (this.hiddenChars > most) throw new BadReply(`Its reasoning and tool calls were stopped at ${most} characters`);
  }
}
