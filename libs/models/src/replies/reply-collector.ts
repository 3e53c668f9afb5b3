import type { LanguageModelV3StreamPart, SharedV3ProviderMetadata } from '@ai-sdk/provider';
import { CONVERSATION_LIMITS } from '@wakeline/domain';
import { BadReplyError } from '../errors/stream-errors.js';
import type { ReplyListener, ToolCall } from '../inference/generation.js';
import { detectReasoningField } from '../requests/openai-compatible.js';
import type { ReplyPart } from './provider-data.js';
import { ThinkTagSplitter, type SplitText } from './think-tag-splitter.js';

type ReplyPartOf<Type> = Extract<ReplyPart, { type: Type }>;
type StreamEventOf<Type> = Extract<LanguageModelV3StreamPart, { type: Type }>;

/** A tool call whose input may still be arriving. */
interface StreamedToolCall extends ToolCall {
  part: ReplyPartOf<'call'>;
  isFinished: boolean;
}

/**
 * Assembles a model's reply from the events of its stream: the answer's text, the reasoning and the tool calls, in
 * their order. Text and reasoning are passed to the listener as they arrive.
 */
export class ReplyCollector {
  readonly parts: ReplyPart[] = [];
  readonly calls: StreamedToolCall[] = [];
  // The three maps hold the parts that are still being streamed, by the stream's id for each.
  private readonly openTexts = new Map<string, ReplyPartOf<'text'>>();
  private readonly openReasoning = new Map<string, ReplyPartOf<'reasoning'>>();
  private readonly openCalls = new Map<string, StreamedToolCall>();
  private readonly thinkTagSplitter = new ThinkTagSplitter();
  /** The reasoning that came as text in `<think>` tags. */
  private taggedReasoning: ReplyPartOf<'reasoning'> | undefined;
  /**
   * Names the field in which an OpenAI-compatible server sends reasoning, so that it can be sent back in that field.
   */
  private reasoningFieldMetadata: SharedV3ProviderMetadata | undefined;
  private reasoningAndCallChars = 0;

  constructor(private readonly listener: ReplyListener) {}

  collect(event: LanguageModelV3StreamPart): void {
    // A tool that the provider runs by itself is not a call for Wakeline to run.
    if ('providerExecuted' in event && event.providerExecuted) return;

    switch (event.type) {
      case 'raw':
        this.reasoningFieldMetadata ??= detectReasoningField(event.rawValue);
        break;
      case 'text-start':
      case 'text-delta':
      case 'text-end':
        this.collectText(event);
        break;
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        this.collectReasoning(event);
        break;
      case 'tool-input-start':
        this.openCalls.set(event.id, this.addCall(event.id, event.toolName));
        break;
      case 'tool-input-delta':
        this.appendCallInput(event.id, event.delta);
        break;
      case 'tool-call':
        this.finishCall(event);
        break;
      case 'finish':
        this.deliverText(this.thinkTagSplitter.flush());
        break;
      default:
        break;
    }
  }

  private collectText(event: StreamEventOf<`text-${string}`>): void {
    const part = this.openTexts.get(event.id) ?? this.addPart({ type: 'text', length: 0 });
    part.metadata = event.providerMetadata ?? part.metadata;
    if (event.type === 'text-end') this.openTexts.delete(event.id);
    else this.openTexts.set(event.id, part);

    if (event.type === 'text-delta') this.deliverText(this.thinkTagSplitter.push(event.delta));
  }

  private collectReasoning(event: StreamEventOf<`reasoning-${string}`>): void {
    const part = this.openReasoning.get(event.id) ?? this.addPart({ type: 'reasoning', text: '' });
    part.metadata = event.providerMetadata ?? part.metadata ?? this.reasoningFieldMetadata;
    if (event.type === 'reasoning-end') this.openReasoning.delete(event.id);
    else this.openReasoning.set(event.id, part);

    if (event.type === 'reasoning-delta') this.appendReasoning(part, event.delta);
  }

  private deliverText({ reasoning, answer }: SplitText): void {
    if (reasoning) {
      this.taggedReasoning ??= this.addPart({ type: 'reasoning', text: '', inTags: true });
      this.appendReasoning(this.taggedReasoning, reasoning);
    }
    if (!answer) return;

    const lastTextPart = this.parts.findLast((part) => part.type === 'text');
    if (lastTextPart) lastTextPart.length += answer.length;
    this.listener.onText(answer);
  }

  private appendReasoning(part: ReplyPartOf<'reasoning'>, delta: string): void {
    this.countTowardLimit(delta);
    part.text += delta;
    if (delta) this.listener.onReasoning?.(delta);
  }

  private addCall(id: string, toolName: string): StreamedToolCall {
    const part = this.addPart({ type: 'call', id });
    const call = { toolName, input: '', part, isFinished: false };
    this.calls.push(call);
    return call;
  }

  private appendCallInput(id: string, delta: string): void {
    this.countTowardLimit(delta);
    const call = this.openCalls.get(id);
    if (call) call.input += delta;
  }

  private finishCall(event: StreamEventOf<'tool-call'>): void {
    const call = this.openCalls.get(event.toolCallId) ?? this.addCall(event.toolCallId, event.toolName);
    this.openCalls.delete(event.toolCallId);
    call.input = event.input;
    call.isFinished = true;
    call.part.metadata = event.providerMetadata;
  }

  private addPart<Type extends ReplyPart['type']>(part: ReplyPartOf<Type> & { type: Type }): ReplyPartOf<Type> {
    this.parts.push(part);
    return part;
  }

  /**
   * A local model can loop for ever. The listener limits the answer, and this limits the reasoning and the tool calls.
   */
  private countTowardLimit(delta: string): void {
    const maxChars = CONVERSATION_LIMITS.replyChars;
    this.reasoningAndCallChars += delta.length;
    if (this.reasoningAndCallChars > maxChars) {
      throw new BadReplyError(`Its reasoning and tool calls were stopped at ${maxChars} characters`);
    }
  }
}
