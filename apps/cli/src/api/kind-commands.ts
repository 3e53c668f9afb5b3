import { agent, DEFAULT_POOL, fieldsOf, OrderVerb, settings, type Kind } from '@wakeline/domain';
import { Argument, type Command } from 'commander';
import { addFields, repeated, retryOption, subcommand, type Shared } from '../flags.js';
import { parsePoint } from '../times.js';
import type { CommandFlags } from './calls.js';
import type { OrderFlags } from './orders.js';
import { SPECIAL_VERBS } from './special-verbs.js';

/** `wakeline <kind> <verb>`, for every query and command that the catalogue has for the kind. */
export function addVerbs(parent: Command, kind: Kind): void {
  const add = (verb: string, help: string): Command => subcommand(parent, verb, help).addOption(retryOption(10_000));
  const special = SPECIAL_VERBS[kind.name] ?? {};
  const idArgument = (): Argument =>
    kind.name === settings.name ? new Argument('[id]', 'The pool').default(DEFAULT_POOL) : new Argument('<id>');

  for (const [verb, query] of Object.entries(kind.queries)) {
    const command = add(verb, query.help);
    if (query.path) command.addArgument(idArgument());
    const own = special[verb];
    const inputOf = addFields(
      command,
      fieldsOf(query.input).filter(({ name }) => name !== 'id' && !own?.without?.includes(name)),
    );
    own?.options?.(command);
    command.action(async (id: string) => {
      const [input, flags] = [{ ...inputOf(), ...(query.path && { id }) }, command.optsWithGlobals<Shared>()];
      await (own ? own.run(id, input, flags) : (await import('./calls.js')).runQuery(kind, verb, input, flags));
    });
  }

  const { list } = kind.queries;
  const listsThePast = list && fieldsOf(list.input).some(({ name }) => name === 'at');
  const diff = add('diff', 'Show what changed between two points')
    .addArgument(listsThePast ? new Argument('[id]') : idArgument())
    .requiredOption('--from <position|time>', 'The first point, as in "10 minutes ago"', parsePoint)
    .option('--to <position|time>', 'The second point (default: now)', parsePoint);
  diff.action(async (id?: string) => (await import('../audit/diff.js')).diff(kind, id, diff.optsWithGlobals()));

  for (const [verb, { help, input, role }] of Object.entries(kind.commands)) {
    const command = add(verb, help).option('--idempotency-key <key>', 'Makes it safe to run the same command again');
    if (role === 'runner' || role === 'worker') command.helpGroup('For workers:');
    const own = special[verb];
    const inputOf = addFields(
      command,
      fieldsOf(input)
        .filter(({ name }) => !own?.without?.includes(name))
        .map((field) => (own?.argument ? { ...field, required: false } : field)),
    );
    const order = kind.name === agent.name ? OrderVerb.safeParse(verb).data : undefined;
    if (order) {
      command
        .argument('[id]')
        .option('--label <key=value>', 'Order all agents with this label (repeatable)', repeated)
        .option('--no-wait', 'Exit once the order is in the log')
        .action(async (id: string | undefined) => {
          await (await import('./orders.js')).giveOrders(order, id, inputOf(), command.optsWithGlobals<OrderFlags>());
        });
    } else {
      own?.options?.(command);
      command.addArgument(own?.argument ? new Argument(...own.argument) : idArgument()).action(async (id: string) => {
        const [input, flags] = [inputOf(), command.optsWithGlobals<CommandFlags>()];
        await (own ? own.run(id, input, flags) : (await import('./calls.js')).runCommand(kind, id, verb, input, flags));
      });
    }
  }
}
