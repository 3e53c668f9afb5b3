// Splits a request into messages. They give the size of its input, and they are what its transcript records.
import { estimateTokens, isObject, MAX_CALL_TOKENS, toValidName, type Demand } from '@wakeline/domain';
import { inputDemandOf } from '@wakeline/models';
import type { JsonObject, MeteredApi, RequestOutline } from '../apis/api.js';

/** These fields are long, and seldom change between calls. So each is a message of its own, which is stored once. */
const LONG_FIELDS = ['tools', 'system', 'instructions', 'systemInstruction', 'system_instruction'];
/** The fields under which a message has its parts. Any other field, such as a tool's input, is text to the model. */
const PART_FIELDS = ['content', 'output', 'parts', 'functionResponse', 'function_response'];
/** The most that a chat template adds around one message. */
const FRAMING_TOKENS_PER_MESSAGE = 16;

export interface Message {
  role: string;
  text: string;
}

export interface Prompt {
  messages: Message[];
  demand: Demand;
}

export function readPrompt(api: MeteredApi, body: JsonObject, outline: RequestOutline, model: string): Prompt {
  const media = { image: 0, file: 0 };

  /** The data of an image or a file says little of its tokens, and would fill the log. */
  function withoutMedia(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(withoutMedia);
    if (!isObject(value)) return value;
    // A server reads an object with a role as a message, whatever its other fields say.
    const medium = 'role' in value ? undefined : api.mediaOf?.(value);
    if (medium) {
      media[medium]++;
      return { type: medium, leftOutChars: JSON.stringify(value).length };
    }
    const partFields = PART_FIELDS.filter((field) => typeof value[field] === 'object');
    return { ...value, ...Object.fromEntries(partFields.map((field) => [field, withoutMedia(value[field])])) };
  }

  const ownFields = LONG_FIELDS.filter((field) => body[field]);
  const settings = Object.entries(body).filter(
    ([field]) => field !== outline.messagesField && !ownFields.includes(field),
  );
  const messages = [
    { role: 'settings', text: JSON.stringify(Object.fromEntries(settings)) },
    ...ownFields.map((field) => toMessage(withoutMedia(body[field]), field === 'tools' ? 'tools' : 'system')),
    ...itemsOf(body[outline.messagesField]).map((item) => toMessage(withoutMedia(item), roleOf(item))),
  ];

  const allText = messages.map(({ role, text }) => role + text).join('');
  const textBytes =
    Buffer.byteLength(allText) + messages.length * FRAMING_TOKENS_PER_MESSAGE + (outline.addedInputTokens ?? 0);
  const size = {
    textBytes,
    textTokens: estimateTokens(allText),
    imageCount: media.image,
    hasTools: Boolean(body.tools),
  };
  const outputLimit = outline.outputLimit && Math.min(outline.outputLimit, MAX_CALL_TOKENS);
  const demand = {
    ...inputDemandOf(model, size),
    hiddenInput: outline.hiddenInput ?? (media.file > 0 ? 'a file' : undefined),
    unbounded: outline.unbounded && toValidName(outline.unbounded),
    outputLimit,
    minOutputLimit: Math.min(outline.minOutputLimit ?? 1, outputLimit ?? MAX_CALL_TOKENS),
    replies: outline.replies ?? 1,
  };
  return { messages, demand };
}

/** A list of numbers is one input, which is made of tokens already. */
function itemsOf(messages: unknown): unknown[] {
  const isList = Array.isArray(messages) && typeof messages[0] !== 'number';
  if (isList) return messages;
  return messages === undefined ? [] : [messages];
}

function roleOf(item: unknown): string {
  const role = isObject(item) ? (item.role ?? item.type) : undefined;
  return typeof role === 'string' ? toValidName(role) : 'user';
}

/** A message that is only a role and a text is kept as that text, and any other as JSON. */
function toMessage(value: unknown, role: string): Message {
  if (typeof value === 'string') return { role, text: value };
  const isPlain = isObject(value) && value.role === role && Object.keys(value).length === 2;
  return { role, text: isPlain && typeof value.content === 'string' ? value.content : JSON.stringify(value) };
}
