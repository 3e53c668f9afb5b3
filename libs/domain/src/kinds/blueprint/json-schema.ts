import { z } from 'zod';
import { LocalBlueprintFields } from './definition.js';

const ANY_SCALAR = { type: ['string', 'number', 'boolean'] };
const EXPECTATION_FIELDS = ['contains', 'excludes', 'equals'];

/**
 * The JSON Schema of a blueprint file, for editors. `wakeline blueprint schema` prints it.
 * It also allows any top-level field whose name begins with `x-`, which gives YAML anchors a place.
 */
export function blueprintSchema(): object {
  const { $schema, properties, ...rest } = z.toJSONSchema(LocalBlueprintFields, { io: 'input', target: 'draft-7' });

  // The round trip through JSON text lets the reviver visit every field, at any depth.
  const propertiesJson = JSON.stringify({ $schema: { type: 'string' }, ...properties });
  const relaxedProperties: unknown = JSON.parse(propertiesJson, allowUnquotedScalars);

  return {
    $schema,
    title: 'Wakeline blueprint',
    ...rest,
    properties: relaxedProperties,
    patternProperties: { '^x-': {} },
  };
}

/** In these fields an unquoted scalar, such as `-20` in a command, is read as text. So editors must not flag it. */
function allowUnquotedScalars(key: string, schema: object): object {
  if (key === 'env') return { ...schema, additionalProperties: ANY_SCALAR };
  if (key === 'command') return { ...schema, items: ANY_SCALAR };
  if (EXPECTATION_FIELDS.includes(key)) return { ...schema, ...ANY_SCALAR };
  return schema;
}
