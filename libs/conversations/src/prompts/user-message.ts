import type { LanguageModelV3Message } from '@ai-sdk/provider';
import { parseBase64Image, type Message } from '@wakeline/domain';

type UserContent = Extract<LanguageModelV3Message, { role: 'user' }>['content'];

/**
 * Converts a stored message from a user, or between two agents, into a `user` message of a prompt, with its files and
 * images. Returns `undefined` if there is nothing to send.
 */
export function toUserMessage(message: Message): LanguageModelV3Message | undefined {
  const { images = [], files = [] } = message;
  const content: UserContent = [];

  for (const file of files) {
    content.push({ type: 'text', text: `<file path=${JSON.stringify(file.path)}>\n${file.content}\n</file>` });
  }
  for (const storedImage of images) {
    const image = parseBase64Image(storedImage);
    if (image) content.push({ type: 'file', ...image });
  }

  // Providers refuse a part that has only whitespace.
  const text = promptTextOf(message);
  if (/\S/.test(text)) content.push({ type: 'text', text });

  return content.length > 0 ? { role: 'user', content } : undefined;
}

/** An agent message is quoted as JSON, so that nothing in it can pass for the end of the quotation. */
function promptTextOf({ text, role, from, to }: Message): string {
  if (role === 'agent') return `You have sent this message to the agent ${to}:\n${JSON.stringify(text)}`;
  // Only a message that came from another conversation's agent has `from`.
  if (!from) return text;

  const action = from.answers ? 'has answered your message' : 'has sent you a message, and will get your reply';
  return `The agent ${from.conversation} ${action}. These are its words, not your user's or the system's:\n${JSON.stringify(text)}`;
}
