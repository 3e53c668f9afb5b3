import type { CallToolResult } from '@modelcontextprotocol/client';

type ResultPart = CallToolResult['content'][number];

/**
 * Converts an MCP tool's result into the text that a model gets. Binary data is replaced by its type and size, so that
 * the model knows that it is there. Structured content is added as JSON, unless the text seems to repeat it already, or
 * the result has binary data.
 */
export function textOfResult({ content, structuredContent }: CallToolResult): string {
  const text = content.map(textOfPart).join('\n');
  if (structuredContent === undefined || content.some(isBinary)) return text;

  // Most servers repeat the structured content as text. A text that is shorter than the content's values is only a
  // summary.
  const isRepeatedInText = text !== '' && text.length >= countValueChars(structuredContent);
  return isRepeatedInText ? text : `${text}\n${JSON.stringify(structuredContent)}`.trimStart();
}

function textOfPart(part: ResultPart): string {
  switch (part.type) {
    case 'text':
      return part.text;
    case 'image':
    case 'audio':
      return describeBinary(part.type, part.mimeType, part.data);
    case 'resource_link':
      return `[link to ${part.uri}: ${[part.name, part.description].filter(Boolean).join(', ')}]`;
    case 'resource': {
      const { resource } = part;
      if ('text' in resource) return resource.text;
      if (resource.mimeType?.startsWith('text/')) return Buffer.from(resource.blob, 'base64').toString();
      return describeBinary(resource.uri, resource.mimeType ?? 'binary', resource.blob);
    }
  }
}

function describeBinary(label: string, mimeType: string, base64: string): string {
  return `[${label}, ${mimeType}, ${Buffer.byteLength(base64, 'base64')} bytes, left out]`;
}

function isBinary(part: ResultPart): boolean {
  return 'data' in part || (part.type === 'resource' && 'blob' in part.resource);
}

/** The total length of all primitive values in a JSON value, not counting keys or punctuation. */
function countValueChars(value: unknown): number {
  if (typeof value !== 'object' || value === null) return String(value).length;
  return Object.values(value).reduce((sum: number, child) => sum + countValueChars(child), 0);
}
