import { readdirSync, readFileSync } from 'node:fs';
import { eventType, KINDS, type Kind } from '@wakeline/domain';
import { code, escapeTags, paragraphs, table } from './markdown.js';
import { fieldList } from './schema-fields.js';

const EVENTS_OBJECT = /^(?:export )?const (?:events|ownedEvents|workflowEvents) = \{$.*?^\}/ms;
const DOCUMENTED_PROPERTY = /^ {2}\/\*\*(.*?)\*\/\n {2}(\w+):/gms;

const INTRODUCTION = `# Events

Every type of event, with the fields of its \`data\`. A field that ends in \`?\` is optional.
[Protocol](protocol.md#events) has the attributes that all events share.`;

/** The reference page of event types, from the catalogue of kinds and the events' doc comments. */
export function eventsPage(): string {
  return paragraphs(INTRODUCTION, ...KINDS.map(kindSection));
}

function kindSection({ name, events }: Kind): string {
  const source = eventDeclarationsOf(name);
  const rows = Object.entries(events).map(([event, schema]) => [
    code(eventType(name, event)),
    escapeTags(meaningOf(name, event, source)),
    fieldList(schema),
  ]);
  return paragraphs(`## ${name}`, table(['Type', 'Meaning', 'Data'], rows));
}

/** The source of a kind's object `events`, and of the events that all kinds with owners share. */
function eventDeclarationsOf(kind: string): string {
  const folder = `libs/domain/src/kinds/${kind}`;
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.ts'));
  const paths = [...files.map((file) => `${folder}/${file}`), 'libs/domain/src/core/owned.ts'];
  return paths.map((path) => EVENTS_OBJECT.exec(readFileSync(path, 'utf8'))?.[0] ?? '').join('\n');
}

function meaningOf(kind: string, event: string, source: string): string {
  const documented = [...source.matchAll(DOCUMENTED_PROPERTY)].find(([, , property]) => property === event);
  if (!documented?.[1]) {
    throw new Error(
      `The event ${event} needs a doc comment, inside \`const events = {\` in the folder of the kind ${kind}`,
    );
  }
  return documented[1].replace(/\s*\n\s*\*?\s*/g, ' ').trim();
}
