import {
  agent,
  DEFAULT_POOL,
  hasInputField,
  inputFieldsOf,
  KINDS_WITH_RETENTION,
  OrderVerb,
  retention,
  settings,
  system,
  SYSTEM_ID,
  type Kind,
} from '@wakeline/domain';
import { Argument, type Command } from 'commander';
import { addFieldFlags } from '../field-flags.js';
import { addSubcommand, collectValues, retryOption, type CommonFlags } from '../flags.js';
import { parsePositionOrTime } from '../times.js';
import type { OrderFlags } from './orders.js';
import type { CommandFlags } from './run-command.js';
import { SPECIAL_VERBS } from './special-verbs.js';

const DEFAULT_RETRY_MS = 10_000;

/**
 * Adds `wakeline <kind> <verb>` for every query and command that the catalogue declares for a kind, and adds `diff`.
 * The fields of a verb's input become its flags.
 */
export function addKindVerbs(parent: Command, kind: Kind): void {
  for (const [verb, query] of Object.entries(kind.queries)) addQueryVerb(parent, kind, verb, query);
  addDiffVerb(parent, kind);
  for (const [verb, declaration] of Object.entries(kind.commands)) addCommandVerb(parent, kind, verb, declaration);
}

function addQueryVerb(parent: Command, kind: Kind, verb: string, query: Kind['queries'][string]): void {
  const special = SPECIAL_VERBS[kind.name]?.[verb];
  const command = addVerb(parent, verb, query.help);
  // A query's `path` is the end of its URL, such as `/{id}/events`. It is empty for a query about the whole kind.
  const isOfOneEntity = Boolean(query.path);
  if (isOfOneEntity) command.addArgument(idArgumentOf(kind));

  const fields = inputFieldsOf(query.input).filter(
    ({ name }) => name !== 'id' && !special?.omittedFields?.includes(name),
  );
  const readInput = addFieldFlags(command, fields);
  special?.addOptions?.(command);

  command.action(async (id: string) => {
    const input = isOfOneEntity ? { ...readInput(), id } : readInput();
    const flags = command.optsWithGlobals<CommonFlags>();
    if (special) return special.run(id, input, flags);
    const { runQuery } = await import('./run-query.js');
    await runQuery(kind, verb, input, flags);
  });
}

function addDiffVerb(parent: Command, kind: Kind): void {
  const { list } = kind.queries;
  const canListThePast = list && hasInputField(list.input, 'at');
  const idArgument = canListThePast
    ? new Argument('[id]', `The ${kind.name}'s id (default: all ${kind.plural})`)
    : idArgumentOf(kind);

  const command = addVerb(parent, 'diff', 'Show what changed between two times, or two positions in the log')
    .addArgument(idArgument)
    .requiredOption('--from <position|time>', 'Compare from this point, as in "10 minutes ago"', parsePositionOrTime)
    .option('--to <position|time>', 'Compare up to this point (default: now)', parsePositionOrTime);
  command.action(async (id?: string) => {
    const { printDiff } = await import('../audit/diff.js');
    await printDiff(kind, id, command.optsWithGlobals());
  });
}

function addCommandVerb(parent: Command, kind: Kind, verb: string, declaration: Kind['commands'][string]): void {
  const special = SPECIAL_VERBS[kind.name]?.[verb];
  const command = addVerb(parent, verb, declaration.help);
  command.option('--idempotency-key <key>', 'Makes a retry safe: sent again with this key, the command applies once');
  // The role `runner` admits workers, and also operators, who act as a run's worker under `wakeline run FILE`.
  if (declaration.role === 'runner' || declaration.role === 'worker') command.helpGroup('For workers:');

  // A special argument, such as a file, can supply the fields, so then no flag is marked as required.
  const fields = inputFieldsOf(declaration.input)
    .filter(({ name }) => !special?.omittedFields?.includes(name))
    .map((field) => (special?.argument ? { ...field, required: false } : field));
  const readInput = addFieldFlags(command, fields);

  const orderVerb = kind.name === agent.name ? OrderVerb.safeParse(verb).data : undefined;
  if (orderVerb) return configureOrderVerb(command, orderVerb, readInput);

  special?.addOptions?.(command);
  command.addArgument(special?.argument ? new Argument(...special.argument) : idArgumentOf(kind));
  command.action(async (id: string) => {
    const input = readInput();
    const flags = command.optsWithGlobals<CommandFlags>();
    if (special) return special.run(id, input, flags);
    const { runCommand } = await import('./run-command.js');
    await runCommand(kind, id, verb, input, flags);
  });
}

/** An order to start, stop, pause or resume can go to many agents at once, and waits until it is carried out. */
function configureOrderVerb(command: Command, verb: OrderVerb, readInput: () => object): void {
  command
    .argument('[id]', "The agent's id; leave it out with --label")
    .option('--label <key=value>', 'Give the order to all agents that have this label (repeatable)', collectValues)
    .option('--no-wait', 'Exit once the order is in the log, without waiting for it to be carried out')
    .action(async (id: string | undefined) => {
      const { giveOrders } = await import('./orders.js');
      await giveOrders(verb, id, readInput(), command.optsWithGlobals<OrderFlags>());
    });
}

function addVerb(parent: Command, verb: string, help: string): Command {
  return addSubcommand(parent, verb, help).addOption(retryOption(DEFAULT_RETRY_MS));
}

function idArgumentOf(kind: Kind): Argument {
  if (kind.name === settings.name) return new Argument('[id]', 'The pool of workers').default(DEFAULT_POOL);
  if (kind.name === retention.name) {
    return new Argument('<kind>', `The kind to erase: ${KINDS_WITH_RETENTION.map(({ name }) => name).join(', ')}`);
  }
  if (kind.name === system.name) return new Argument('<id>', `The system's id, which is "${SYSTEM_ID}"`);
  return new Argument('<id>', `The ${kind.name}'s id`);
}
