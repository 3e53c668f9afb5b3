import {
  CloudEvent,
  EXPORT_FORMATS,
  inputFieldsOf,
  HEADER,
  documentedRolesOf,
  Id,
  KINDS,
  Position,
  Problem,
  QUERIES,
  run,
} from '@wakeline/domain';
import { SIGNAL_ROUTE } from './signal-body.js';
import type { Command, Kind, QueryEntry } from '@wakeline/domain';
import { z } from 'zod';

/** The schemas that the document declares once, under these names, and refers to elsewhere. */
const NAMED_SCHEMAS: Record<string, z.ZodType> = {
  Problem,
  CloudEvent,
  ...Object.fromEntries(KINDS.map(({ name, summary }) => [capitalize(name), summary])),
};

/** Builds the OpenAPI description of the HTTP API, from the commands and queries in the catalogue of kinds. */
export function buildOpenApiDocument(): object {
  const paths: Record<string, object> = {};
  for (const query of QUERIES) paths[query.route] = { [query.method ? 'post' : 'get']: queryOperationOf(query) };
  for (const kind of KINDS) {
    for (const [verb, command] of Object.entries(kind.commands)) {
      paths[`/v1/${kind.plural}/{id}/${verb}`] = { post: commandOperationOf(kind, verb, command) };
    }
  }
  paths[SIGNAL_ROUTE] = { post: signalOperation() };

  const schemas = Object.entries(NAMED_SCHEMAS).map(([name, schema]) => [name, jsonSchemaOf(schema)] as const);
  return {
    openapi: '3.1.0',
    info: { title: 'Wakeline', version: '1' },
    paths,
    security: [{ bearer: [] }],
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      schemas: Object.fromEntries(schemas),
    },
  };
}

function commandOperationOf(kind: Kind, verb: string, { help, role, input, replyFields }: Command): object {
  const reply = z.object({ position: Position, revision: z.int(), event: CloudEvent.nullable(), entity: kind.summary });
  return {
    operationId: verb + capitalize(kind.name),
    tags: [kind.name],
    summary: help,
    description: `For the roles ${documentedRolesOf({ kind: kind.name, verb, role }).join(', ')}.`,
    parameters: [
      { name: 'id', in: 'path', required: true, schema: jsonSchemaOf(Id) },
      ...[HEADER.commandId, HEADER.correlationId, HEADER.causationId, HEADER.traceparent].map(headerParameterOf),
    ],
    requestBody: {
      required: inputFieldsOf(input).some(({ required }) => required),
      content: { 'application/json': { schema: jsonSchemaOf(input) } },
    },
    responses: responsesOf(reply.extend(replyFields?.schema.shape ?? {})),
  };
}

/** The second route of the run's command `signal`, which takes the name from the path, and the value from the body. */
function signalOperation(): object {
  const operation = commandOperationOf(run, 'signal', run.commands.signal) as { parameters: object[] };
  const nameParameter = { name: 'name', in: 'path', required: true, schema: { type: 'string' } };
  return {
    ...operation,
    operationId: 'signalRunWithBody',
    summary: 'Send a signal whose value is the whole body, as from a webhook',
    parameters: [...operation.parameters, nameParameter],
    requestBody: { content: { 'application/json': { schema: {} }, 'text/plain': { schema: { type: 'string' } } } },
  };
}

function queryOperationOf({ kind, verb, route, help, role, input, output, live }: QueryEntry): object {
  // A `live` query reads a history of events, which can also be streamed or exported.
  const mayStream = live || verb === 'stream';
  const parameters: object[] = inputFieldsOf(input).map(({ name, required, schema }) => ({
    name,
    in: route.includes(`{${name}}`) ? 'path' : 'query',
    required,
    schema,
  }));
  if (mayStream) parameters.push(headerParameterOf('Last-Event-ID'));

  return {
    operationId: verb + capitalize(kind),
    tags: [kind],
    summary: help,
    description: `For the roles ${documentedRolesOf({ kind, verb, role }).join(', ')}.`,
    parameters,
    responses: responsesOf(output, { mayStream, mayExport: live }),
  };
}

function responsesOf(output: z.ZodType, { mayStream = false, mayExport = false } = {}): object {
  const name = nameOfSchema(output);
  const content: Record<string, object> = {
    'application/json': { schema: name ? referenceTo(name) : jsonSchemaOf(output) },
  };
  if (mayStream) {
    const description = 'Each `data` is one item. Resume with `Last-Event-ID`.';
    content['text/event-stream'] = { schema: { type: 'string', description } };
  }
  if (mayExport) {
    for (const { mediaType } of Object.values(EXPORT_FORMATS)) content[mediaType] = { schema: { type: 'string' } };
  }

  return {
    200: { description: 'Success', content },
    default: {
      description: 'A problem',
      content: { 'application/problem+json': { schema: referenceTo('Problem') } },
    },
  };
}

function headerParameterOf(name: string): object {
  return { name, in: 'header', schema: { type: 'string', maxLength: 256 } };
}

/** The JSON Schema of a zod schema. Any named schema within it becomes a reference. */
function jsonSchemaOf(schema: z.ZodType): object {
  const json = z.toJSONSchema(schema, {
    // In this mode a default makes a field optional, and a reply stays open to fields that later releases add.
    io: 'input',
    override({ zodSchema, jsonSchema }) {
      const isRoot = (zodSchema as unknown) === schema;
      const name = isRoot ? undefined : nameOfSchema(zodSchema);
      if (!name) return;
      for (const key of Object.keys(jsonSchema)) Reflect.deleteProperty(jsonSchema, key);
      Object.assign(jsonSchema, referenceTo(name));
    },
  });
  return { ...json, $schema: undefined };
}

function nameOfSchema(schema: unknown): string | undefined {
  return Object.keys(NAMED_SCHEMAS).find((name) => NAMED_SCHEMAS[name] === schema);
}

function referenceTo(schemaName: string): object {
  return { $ref: `#/components/schemas/${schemaName}` };
}

function capitalize(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}
