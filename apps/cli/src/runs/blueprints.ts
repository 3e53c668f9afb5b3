// The verbs of `wakeline blueprint` that read or print a blueprint's file. A blueprint describes a run's goal and
// steps.
import { allStepsOf, blueprint, Blueprint, formatCount, WakelineError } from '@wakeline/domain';
import { readBlueprint, readBlueprintAs } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import { runCommand, type CommandFlags } from '../api/run-command.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote, sanitizeText } from '../output.js';

/** `wakeline blueprint check`: validates a file without a server, and names the skills that it uses but lacks. */
export async function checkBlueprint(path: string, { json }: CommonFlags): Promise<void> {
  const definition = await readBlueprint(path);
  if (json) return printJson(definition);

  const { id, steps, skills = {} } = definition;
  const plan = steps ? `with ${formatCount(steps.length, 'step')}` : 'for a model to plan';
  console.log(`${id} is a valid blueprint, ${plan}`);

  const usedSkills = new Set(allStepsOf(definition).flatMap(({ skill }) => skill ?? []));
  const undeclaredSkills = [...usedSkills].filter((skill) => !Object.hasOwn(skills, skill));
  if (undeclaredSkills.length > 0) {
    const declaredSkills = Object.keys(skills).join(', ') || 'no skills';
    printNote(`a worker must bring ${undeclaredSkills.join(', ')}: the file has ${declaredSkills}`);
  }
}

/** `wakeline blueprint publish`: publishes a file, or the JSON in `--definition` under the given id. */
export async function publishBlueprint(pathOrId: string, input: object, flags: CommandFlags): Promise<void> {
  if ('definition' in input) return runCommand(blueprint, pathOrId, 'publish', input, flags);

  // An id never has a dot, and a file's name does.
  if (!pathOrId.includes('.')) throw new WakelineError('validation', 'Give a file, or an id with --definition');
  const definition = await readBlueprintAs(Blueprint, pathOrId);
  await runCommand(blueprint, definition.id, 'publish', { ...input, definition }, flags);
}

/** `wakeline blueprint definition`: prints a published blueprint as JSON. */
export async function printDefinition(id: string, input: object, flags: CommonFlags): Promise<void> {
  const published = await createClient(flags).blueprints.definition(id, input);
  if (flags.json) printJson(published);
  else console.log(sanitizeText(JSON.stringify(published.definition, null, 2)));
}
