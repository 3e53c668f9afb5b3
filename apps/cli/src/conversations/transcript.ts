import { counted, type Message } from '@wakeline/domain';
import { sanitizeText } from '../output.js';

/** Formats a conversation's stored message for the terminal, as in `you> What is this? [1 image]`. */
export function transcriptLineOf(message: Message): string {
  return `${speakerOf(message)}> ${sanitizeText(withAttachmentLabels(message).text)}`;
}

/**
 * Returns the message with labels in its text: for the other agent or the tool, and for images, files and tool calls.
 */
export function withAttachmentLabels(message: Message): Message {
  const { text, images = [], files = [], calls = [] } = message;
  const attachments = [
    ...(images.length > 0 ? [counted(images.length, 'image')] : []),
    ...files.map(({ path }) => path),
    ...calls.map(({ tool, input }) => `${tool} ${input}`),
  ];
  const parts = [otherPartyLabelOf(message), text, ...attachments.map((name) => `[${name}]`)];
  return { ...message, text: parts.filter(Boolean).join(' ') };
}

function speakerOf({ from, role }: Message): string {
  if (from) return 'agent';
  return role === 'user' ? 'you' : role;
}

function otherPartyLabelOf({ from, to, tool }: Message): string | undefined {
  if (from) return `[from ${from.conversation}]`;
  if (to) return `[to ${to}]`;
  return tool ? `[${tool}]` : undefined;
}
