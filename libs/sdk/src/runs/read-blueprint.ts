import { LocalBlueprint, objectOfDefinedEntries, STEP_FIELDS_WITH_SPELLINGS } from '@wakeline/domain';
import type { z } from 'zod';
import { parseYaml, readYaml } from '../yaml/read-yaml.js';
import { locate, spellingsOf, toPlainValue, type YamlNode } from '../yaml/yaml-node.js';

/**
 * Reads and checks a blueprint's file, in YAML or JSON. A blueprint describes a run: its goal, skills and steps. It
 * rejects with a `validation` error that gives the line and the field of each problem.
 *
 * @example
 * const definition = await readBlueprint('report.yaml');
 * await client.blueprints.publish(definition.id, { definition });
 */
export function readBlueprint(path: string): Promise<LocalBlueprint> {
  return readBlueprintAs(LocalBlueprint, path);
}

/**
 * Parses and checks a blueprint in YAML or JSON, as {@link readBlueprint} does for a file. `name` is what errors call
 * the blueprint. If it ends in `.json` or `.jsonc`, the JSON may have comments.
 *
 * @example
 * const definition = await parseBlueprint('{ id: greet, goal: Say hello, steps: [{ id: hello, skill: hello }] }');
 */
export function parseBlueprint(source: string | Uint8Array, name = 'blueprint'): Promise<LocalBlueprint> {
  return parseYaml(LocalBlueprint, source, name, toBlueprintValue);
}

/**
 * Reads a blueprint's file under another schema, such as the stricter schema for a blueprint that is to be published.
 */
export function readBlueprintAs<S extends z.ZodType>(schema: S, path: string): Promise<z.output<S>> {
  return readYaml(schema, path, toBlueprintValue);
}

/**
 * A blueprint is stored as JSON, where `3.10` becomes `3.1`, but a program must get what was typed. So the field
 * `asTyped` is added, with the original spellings in the context and in the steps.
 */
function toBlueprintValue(root: YamlNode): unknown {
  const spellingsAt = (...path: PropertyKey[]): unknown => spellingsOf(locate(root, path).node);

  function spellingsOfSteps(list: string): unknown {
    const steps = locate(root, [list]).node?.items ?? [];
    const spellings = steps.map((_, index) =>
      objectOfDefinedEntries(STEP_FIELDS_WITH_SPELLINGS.map((field) => [field, spellingsAt(list, index, field)])),
    );
    return objectOfDefinedEntries([...spellings.entries()]);
  }

  const asTyped = objectOfDefinedEntries([
    ['context', spellingsAt('context')],
    ['steps', spellingsOfSteps('steps')],
    ['onFailure', spellingsOfSteps('onFailure')],
  ]);

  const blueprint = toPlainValue(root);
  return asTyped ? { ...(blueprint as object), asTyped } : blueprint;
}
