import { eventType, KINDS, type Kind } from '@wakeline/domain';
import { code, escapeTags, paragraphs, table } from './markdown.js';
import { fieldList } from './schema-fields.js';

const INTRODUCTION = `# Events

Every type of event, with the fields of its \`data\`. A field that ends in \`?\` is optional.
[Protocol](protocol.md#events) has the attributes that all events share.`;

/** The reference page of event types, from the catalogue of kinds. */
export function eventsPage(): string {
  return paragraphs(INTRODUCTION, ...KINDS.map(kindSection));
}

function kindSection({ name, events }: Kind): string {
  const rows = Object.entries(events).map(([event, schema]) => [
    code(eventType(name, event)),
    escapeTags(schema.description ?? ''),
    fieldList(schema),
  ]);
  return paragraphs(`## ${name}`, table(['Type', 'Records that', 'Data'], rows));
}
