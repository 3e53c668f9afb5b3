import {
  CloudEvent,
  EXPORT_FORMATS,
  fieldsOf,
  HEADER,
  holdersOf,
  Id,
  KINDS,
  Position,
  Problem,
  QUERIES,
} from '@wakeline/domain';
import type { Command, Kind, QueryEntry } from '@wakeline/domain';
import { z } from 'zod';

const SHARED: Record<string, z.ZodType> = {
  Problem,
  CloudEvent,
  ...Object.fromEntries(KINDS.map(({ name, summary }) => [capitalize(name), summary])),
};

function capitalize(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

function schemaOf(schema: z.ZodType): object {
  // As input, a default makes a field optional, and a reply stays open to fields that later releases add.
  const json = z.toJSONSchema(schema, {
    io: 'input',
    override({ zodSchema, jsonSchema }) {
      const name = Object.keys(SHARED).find((key) => SHARED[key] === (zodSchema as unknown) && SHARED[key] !== schema);
      if (!name) return;
      for (const key of Object.keys(jsonSchema)) Reflect.deleteProperty(jsonSchema, key);
      Object.assign(jsonSchema, ref(name));
    },
  });
  return { ...json, $schema: undefined };
}

function ref(name: string): object {
  return { $ref: `#/components/schemas/${name}` };
}

function responses(output: z.ZodType, live = false, streams = false): object {
  const name = Object.keys(SHARED).find((key) => SHARED[key] === output);
  const exports = Object.values(EXPORT_FORMATS).map(
    ({ mediaType }) => [mediaType, { schema: { type: 'string' } }] as const,
  );
  const stream = { schema: { type: 'string', description: 'Each `data` is one item. Resume with `Last-Event-ID`.' } };
  return {
    200: {
      description: 'Success',
      content: {
        'application/json': { schema: name ? ref(name) : schemaOf(output) },
        ...((live || streams) && { 'text/event-stream': stream }),
        ...(live && Object.fromEntries(exports)),
      },
    },
    default: { description: 'A problem', content: { 'application/problem+json': { schema: ref('Problem') } } },
  };
}

function header(name: string): object {
  return { name, in: 'header', schema: { type: 'string', maxLength: 256 } };
}

function commandOperation(kind: Kind, verb: string, { help, role, input, adds }: Command): object {
  const reply = z.object({ position: Position, revision: z.int(), event: CloudEvent.nullable(), entity: kind.summary });
  return {
    operationId: verb + capitalize(kind.name),
    tags: [kind.name],
    summary: help,
    description: `For the roles ${holdersOf(role).join(', ')}.`,
    parameters: [
      { name: 'id', in: 'path', required: true, schema: schemaOf(Id) },
      ...[HEADER.commandId, HEADER.correlationId, HEADER.causationId, HEADER.traceparent].map(header),
    ],
    requestBody: {
      required: fieldsOf(input).some(({ required }) => required),
      content: { 'application/json': { schema: schemaOf(input) } },
    },
    responses: responses(reply.extend(adds?.schema.shape ?? {})),
  };
}

function queryOperation({ kind, verb, route, help, role, input, output, live }: QueryEntry): object {
  const parameters = fieldsOf(input).map(({ name, required, schema }) => ({
    name,
    in: route.includes(`{${name}}`) ? 'path' : 'query',
    required,
    schema,
  }));
  return {
    operationId: verb + capitalize(kind),
    tags: [kind],
    summary: help,
    description: `For the roles ${holdersOf(role).join(', ')}.`,
    parameters: [...parameters, ...(live || verb === 'stream' ? [header('Last-Event-ID')] : [])],
    responses: responses(output, live, verb === 'stream'),
  };
}

export function openApi(): object {
  const commands = KINDS.flatMap((kind) =>
    Object.entries(kind.commands).map(
      ([verb, command]) =>
        [`/v1/${kind.plural}/{id}/${verb}`, { post: commandOperation(kind, verb, command) }] as const,
    ),
  );
  const queries = QUERIES.map(
    (query) => [query.route, { [query.method ? 'post' : 'get']: queryOperation(query) }] as const,
  );
  return {
    openapi: '3.1.0',
    info: { title: 'Wakeline', version: '1' },
    paths: Object.fromEntries<object>([...queries, ...commands]),
    security: [{ bearer: [] }],
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      schemas: Object.fromEntries(Object.entries(SHARED).map(([name, schema]) => [name, schemaOf(schema)])),
    },
  };
}
