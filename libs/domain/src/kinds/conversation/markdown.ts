import type { CommandResult } from '../../core/index.js';
import { readImage } from './inputs.js';
import { whyCut, type Message } from './messages.js';
import type { V2Head } from './v2.js';

export function markdownHead({ id, title, timestamp, lastUpdated, metadata }: V2Head): string {
  const facts = {
    Id: id,
    Created: new Date(timestamp).toISOString(),
    Updated: new Date(lastUpdated).toISOString(),
    Mode: metadata.agentMode,
    Tags: [metadata.tags].flat().map(inline).join(', '),
  };
  const lines = Object.entries(facts).map(([name, value]) =>
    value ? `- ${name}: ${name === 'Tags' ? facts.Tags : inline(value)}\n` : '',
  );
  return `# ${inline(title)}\n\n${lines.join('')}`;
}

/** A message's text is Markdown already, as a model writes it, and is left as it is. A tool's result goes in a code block. */
export function markdownMessage(message: Message, { role, outcome }: Record<string, unknown>): string {
  const { text, images = [], files = [], calls = [], system } = message;
  const note = noteOn(message, outcome);
  const blocks = [
    `## ${speakerOf(message, role)}${note ? ` (${note})` : ''}`,
    system && `System instruction:\n\n${fenced(system)}`,
    message.role === 'tool' ? fenced(text) : text + closingFence(text),
    ...calls.map(({ tool, input }) => `Calls ${inline(tool)}:\n\n${fenced(input)}`),
    ...images.map(image),
    ...files.map(({ path, content }) => `File ${inline(path)}:\n\n${fenced(content)}`),
  ];
  return blocks.map((block) => (block ? `\n${block}\n` : '')).join('');
}

/** What went wrong with a message, if anything did. */
function noteOn({ failed, finishReason }: Message, outcome: unknown): string | undefined {
  if (failed) return 'failed';
  if (whyCut(finishReason)) return 'cut off';
  return outcome && outcome !== 'completed' ? inline(outcome) : undefined;
}

function speakerOf({ tool, from, to, role: stored }: Message, role: unknown): string {
  if (stored === 'tool' && tool) return `Result of ${inline(tool)}`;
  if (stored === 'agent' && to) return `To the agent ${inline(to)}`;
  if (from) return `From the agent ${inline(from.conversation)}`;
  return inline(role).replace(/^./, (first) => first.toUpperCase());
}

/** Text as one line, with no markup. */
function inline(value: unknown): string {
  return (typeof value === 'string' ? value : JSON.stringify(value))
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .replace(/[\\`*[\]<>#~|]|&(?=#?\w+;)|(?<![A-Za-z\d])_|_(?![A-Za-z\d])/g, '\\$&');
}

/** Only an image that is held here is shown: a viewer would fetch any other. */
function image(given: string): string {
  const held = readImage(given);
  return held ? `![Image](data:${held.mediaType};base64,${held.data})` : `Image: ${inline(given)}`;
}

function fenced(text: string): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}\n${text.replace(/\n$/, '')}\n${fence}`;
}

/** A reply that was cut off inside a code block would make code of all that follows it. */
function closingFence(text: string): string {
  let open: { indent: string; fence: string } | undefined;
  for (const [, indent = '', fence = '', info = ''] of text.matchAll(/^( {0,3})(`{3,}|~{3,})(.*)$/gm)) {
    if (open) open = fence.startsWith(open.fence) && !info.trim() ? undefined : open;
    else if (fence.startsWith('~') || !info.includes('`')) open = { indent, fence };
  }
  return open ? `\n${open.indent}${open.fence}` : '';
}
