import type { CallToolResult } from '@modelcontextprotocol/client';

type Part = CallToolResult['content'][number];

/** A tool's result as the text that a model gets. What can't be text is named, so the model knows that it is there. */
export function textOf({ content, structuredContent }: CallToolResult): string {
  const text = content.map(describe).join('\n');
  if (structuredContent === undefined || content.some(isBinary)) return text;
  // Most servers repeat the structured content as text. A text that is shorter than its values is only a summary.
  const isRepeated = text !== '' && text.length >= charsOfValues(structuredContent);
  return isRepeated ? text : `${text}\n${JSON.stringify(structuredContent)}`.trimStart();
}

function describe(part: Part): string {
  switch (part.type) {
    case 'text':
      return part.text;
    case 'image':
    case 'audio':
      return leftOut(part.type, part.mimeType, part.data);
    case 'resource_link':
      return `[link to ${part.uri}: ${[part.name, part.description].filter(Boolean).join(', ')}]`;
    case 'resource': {
      const { resource } = part;
      if ('text' in resource) return resource.text;
      if (resource.mimeType?.startsWith('text/')) return Buffer.from(resource.blob, 'base64').toString();
      return leftOut(resource.uri, resource.mimeType ?? 'binary', resource.blob);
    }
  }
}

function leftOut(what: string, mimeType: string, base64: string): string {
  return `[${what}, ${mimeType}, ${Buffer.byteLength(base64, 'base64')} bytes, left out]`;
}

function isBinary(part: Part): boolean {
  return 'data' in part || (part.type === 'resource' && 'blob' in part.resource);
}

function charsOfValues(value: unknown): number {
  if (typeof value !== 'object' || value === null) return String(value).length;
  return Object.values(value).reduce((sum: number, part) => sum + charsOfValues(part), 0);
}
