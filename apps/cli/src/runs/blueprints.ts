import { blueprint, Blueprint, counted, WakelineError } from '@wakeline/domain';
import { readBlueprint, readBlueprintAs } from '@wakeline/sdk';
import { runCommand, type CommandFlags } from '../api/calls.js';
import { connect } from '../api/connect.js';
import type { Shared } from '../flags.js';
import { note, printableLines, printJson } from '../output.js';

export async function check(path: string, { json }: Shared): Promise<void> {
  const definition = await readBlueprint(path);
  const { id, steps, skills = {} } = definition;
  if (json) printJson(definition);
  else
    console.log(
      `${id} is a valid blueprint, ${steps ? `with ${counted(steps.length, 'step')}` : 'for a model to plan'}`,
    );
  const undeclared = new Set(steps?.flatMap(({ skill }) => (Object.hasOwn(skills, skill) ? [] : skill)));
  const declared = Object.keys(skills).join(', ') || 'no skills';
  if (undeclared.size > 0 && !json) note(`a worker must bring ${[...undeclared].join(', ')}: the file has ${declared}`);
}

/** An id has no dot, so a file's name is told from it. */
export async function publish(target: string, input: object, flags: CommandFlags): Promise<void> {
  if ('definition' in input) return runCommand(blueprint, target, 'publish', input, flags);
  if (!target.includes('.')) throw new WakelineError('validation', 'Give a file, or an id with --definition');
  const definition = await readBlueprintAs(Blueprint, target);
  await runCommand(blueprint, definition.id, 'publish', { ...input, definition }, flags);
}

export async function definition(id: string, input: object, flags: Shared): Promise<void> {
  const found = await connect(flags).blueprints.definition(id, input);
  if (flags.json) printJson(found);
  else console.log(printableLines(JSON.stringify(found.definition, null, 2)));
}
