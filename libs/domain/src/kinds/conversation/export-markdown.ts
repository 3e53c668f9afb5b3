// Formats an exported conversation as Markdown. An imported record's fields can hold any JSON value, which is why some
// values here are `unknown`.
import { readImage } from './images.js';
import { whyCut, type Message } from './messages.js';
import type { V2Header } from './v2.js';

/** What Markdown would read as markup: a special character, the `&` of an entity, or a `_` at the edge of a word. */
const MARKUP = /[\\`*[\]<>#~|]|&(?=#?\w+;)|(?<![A-Za-z\d])_|_(?![A-Za-z\d])/g;
/** A line that may open or close a code block. It captures the indent, the fence, and the info string after it. */
const FENCE_LINE = /^( {0,3})(`{3,}|~{3,})(.*)$/gm;
const MIN_FENCE_CHARS = 3;

export function formatMarkdownHeader({ id, title, timestamp, lastUpdated, metadata }: V2Header): string {
  const lines = [
    `- Id: ${escapeInline(id)}`,
    `- Created: ${new Date(timestamp).toISOString()}`,
    `- Updated: ${new Date(lastUpdated).toISOString()}`,
  ];
  if (metadata.agentMode) lines.push(`- Mode: ${escapeInline(metadata.agentMode)}`);
  const tags = [metadata.tags].flat().map(escapeInline).join(', ');
  if (tags) lines.push(`- Tags: ${tags}`);

  return `# ${escapeInline(title)}\n\n${lines.join('\n')}\n`;
}

/**
 * Formats one message as a section. A message's text is left as it is, because models write Markdown already. A tool's
 * result goes in a code block. `v2Fields` is the same message in V2 JSON, which has an imported message's own role.
 */
export function formatMarkdownMessage(message: Message, v2Fields: Record<string, unknown>): string {
  const { text, images = [], files = [], calls = [], system } = message;
  const speaker = speakerOf(message, v2Fields.role);
  const problem = problemOf(message, v2Fields.outcome);
  const blocks = [
    problem ? `## ${speaker} (${problem})` : `## ${speaker}`,
    system && `System instruction:\n\n${formatCodeBlock(system)}`,
    message.role === 'tool' ? formatCodeBlock(text) : closeOpenCodeBlock(text),
    ...calls.map(({ tool, input }) => `Calls ${escapeInline(tool)}:\n\n${formatCodeBlock(input)}`),
    ...images.map(formatImage),
    ...files.map(({ path, content }) => `File ${escapeInline(path)}:\n\n${formatCodeBlock(content)}`),
  ];
  return blocks.map((block) => (block ? `\n${block}\n` : '')).join('');
}

function speakerOf({ role, tool, from, to }: Message, v2Role: unknown): string {
  if (role === 'tool' && tool) return `Result of ${escapeInline(tool)}`;
  if (role === 'agent' && to) return `To the agent ${escapeInline(to)}`;
  if (from) return `From the agent ${escapeInline(from.conversation)}`;
  return escapeInline(v2Role).replace(/^./, (firstLetter) => firstLetter.toUpperCase());
}

/** What went wrong with a message, in a word or two, if anything did. */
function problemOf({ failed, finishReason }: Message, outcome: unknown): string | undefined {
  if (failed) return 'failed';
  if (whyCut(finishReason)) return 'cut off';
  return outcome && outcome !== 'completed' ? escapeInline(outcome) : undefined;
}

/** Turns a value into one line of text in which nothing is read as markup. */
function escapeInline(value: unknown): string {
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  const oneLine = text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return oneLine.replace(MARKUP, '\\$&');
}

/** Only an image whose data is in the message is embedded. Any other is shown as text, or a viewer would fetch it. */
function formatImage(source: string): string {
  const image = readImage(source);
  return image ? `![Image](data:${image.mediaType};base64,${image.data})` : `Image: ${escapeInline(source)}`;
}

/** The fence is longer than any run of backticks in the text, so that the text can't close the block. */
function formatCodeBlock(text: string): string {
  let fenceChars = MIN_FENCE_CHARS;
  for (const [backticks] of text.matchAll(/`{3,}/g)) fenceChars = Math.max(fenceChars, backticks.length + 1);

  const fence = '`'.repeat(fenceChars);
  return `${fence}\n${text.replace(/\n$/, '')}\n${fence}`;
}

/** Closes a code block that a truncated reply left open, which would otherwise turn all later messages into code. */
function closeOpenCodeBlock(text: string): string {
  let openBlock: { indent: string; fence: string } | undefined;
  for (const [, indent = '', fence = '', info = ''] of text.matchAll(FENCE_LINE)) {
    if (openBlock) {
      const isClosingFence = fence.startsWith(openBlock.fence) && !info.trim();
      if (isClosingFence) openBlock = undefined;
    } else {
      // Backticks with another backtick later on their line are inline code.
      const isOpeningFence = fence.startsWith('~') || !info.includes('`');
      if (isOpeningFence) openBlock = { indent, fence };
    }
  }
  return openBlock ? `${text}\n${openBlock.indent}${openBlock.fence}` : text;
}
