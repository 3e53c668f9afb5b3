import {
  commandSubject,
  KINDS,
  QUERIES,
  querySubject,
  documentedRolesOf,
  type Command,
  type Kind,
  type QueryEntry,
} from '@wakeline/domain';
import { z } from 'zod';
import { code, escapeTags, paragraphs } from './markdown.js';
import { fieldList, fieldTable } from './schema-fields.js';

/** The page's introduction explains these once. */
const COMMON_PARAMETERS = ['minPosition', 'limit', 'cursor'];

const INTRODUCTION = `# API

Every command and query, by kind. [Protocol](protocol.md) has what they share: headers, replies, paging and errors.
The gateway's \`/openapi.json\` also has the nested fields. A field that ends in \`?\` is optional.

Every query takes \`minPosition\`, and every list takes \`limit\` and \`cursor\`.`;

/** The reference page of commands and queries, from the catalogue of kinds. */
export function apiPage(): string {
  const names = [...new Set(QUERIES.map(({ kind }) => kind))];
  const contents = names.map((name) => `[${name}](#${name})`).join(' · ');
  return paragraphs(INTRODUCTION, contents, ...names.map(kindSection));
}

/** Some names, such as `event` and `view`, have queries but are no kind of entity. */
function kindSection(name: string): string {
  const kind = KINDS.find((candidate) => candidate.name === name);
  const commands = kind
    ? Object.entries(kind.commands).map(([verb, command]) => commandSection(kind, verb, command))
    : [];
  const queries = QUERIES.filter((query) => query.kind === name).map(querySection);
  return paragraphs(`## ${name}`, kind ? `${escapeTags(kind.help)}.` : '', ...commands, ...queries);
}

function commandSection(kind: Kind, verb: string, { help, role, input, replyFields }: Command): string {
  const route = `POST /v1/${kind.plural}/{id}/${verb}`;
  const subject = commandSubject(kind.name, '{id}', verb);
  return paragraphs(
    `### ${kind.name} ${verb}`,
    `${escapeTags(help)}.`,
    addresses(route, subject, documentedRolesOf({ kind: kind.name, verb, role })),
    fieldTable(input),
    replyFields ? `The reply adds ${fieldList(replyFields.schema)}.` : '',
  );
}

function querySection({ kind, verb, help, role, method, route, input, output, live }: QueryEntry): string {
  // Every kind's history takes the same filters, which are shown once.
  const isEntityHistory = live && kind !== 'event';
  return paragraphs(
    `### ${kind} ${verb}`,
    `${escapeTags(help)}.`,
    addresses(`${method ?? 'GET'} ${route}`, querySubject(kind, verb), documentedRolesOf({ kind, verb, role })),
    isEntityHistory
      ? 'It takes the filters of [`event list`](#event-list), except `kind` and `id`.'
      : fieldTable(input, route.includes('{id}') ? [...COMMON_PARAMETERS, 'id'] : COMMON_PARAMETERS),
    describeAnswer(output),
  );
}

function describeAnswer(output: z.ZodType): string {
  const items: unknown = output instanceof z.ZodObject ? output.shape.items : undefined;
  const isList = items instanceof z.ZodArray;
  const fields = fieldList(isList ? (items.element as z.ZodType) : output);
  if (!fields) return '';
  return `${isList ? 'Each item' : 'The answer'} has ${fields}.`;
}

function addresses(route: string, subject: string, roles: string[]): string {
  return `${code(route)} · ${code(subject)} · Roles: ${roles.join(', ')}`;
}
