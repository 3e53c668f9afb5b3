// The rules by which providers refuse the JSON schema of a structured reply. Each generator yields error messages.
export interface JsonSchemaFormat {
  name?: string;
  strict?: boolean;
  schema?: Record<string, unknown>;
}

/** A schema and every schema inside it. */
function schemasIn(schema: unknown): Record<string, unknown>[] {
  if (!isObject(schema)) return [];
  const named = [schema.properties, schema.$defs].filter(isObject).flatMap((schemas) => Object.values(schemas));
  const inner = [...named, schema.items, schema.anyOf, schema.oneOf, schema.allOf].flat();
  return [schema, ...inner.flatMap(schemasIn)];
}

export function* openAiSchemaFaults({ name = '', strict, schema }: JsonSchemaFormat): Generator<string> {
  const invalid = `Invalid schema for response_format '${name}'`;
  if (!/^[\w-]{1,64}$/.test(name)) yield "Invalid 'name': string does not match pattern '^[a-zA-Z0-9_-]+$'";
  if (schema?.type !== 'object') yield `${invalid}: schema must be a JSON Schema of 'type: "object"'`;
  for (const inner of strict ? schemasIn(schema) : []) {
    for (const keyword of ['oneOf', 'allOf', 'not', 'propertyNames']) {
      if (keyword in inner) yield `${invalid}: '${keyword}' is not permitted`;
    }
    if (inner.type !== 'object') continue;
    if (inner.additionalProperties !== false) yield `${invalid}: 'additionalProperties' is required to be false`;
    const required = (inner.required ?? []) as string[];
    const optional = Object.keys(inner.properties ?? {}).find((key) => !required.includes(key));
    if (optional) yield `${invalid}: 'required' must include every key in properties. Missing '${optional}'`;
  }
}

export function* claudeSchemaFaults(schema: object | undefined): Generator<string> {
  for (const inner of schemasIn(schema)) {
    if (inner.type === 'object' && inner.additionalProperties !== false) {
      yield "output_config.format.schema: For 'object' type, 'additionalProperties' must be explicitly set to false";
    }
    for (const keyword of ['minimum', 'maximum', 'maxItems', 'oneOf']) {
      if (keyword in inner) yield `output_config.format.schema: property '${keyword}' is not supported`;
    }
  }
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
