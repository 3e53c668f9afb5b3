import { agent, fieldsOf, OrderVerb, type Kind } from '@wakeline/domain';
import type { Command } from 'commander';
import { addFields, subcommand, wholeNumber, type Shared } from '../flags.js';
import { parsePoint } from '../times.js';
import type { CommandFlags } from './calls.js';
import type { OrderFlags } from './orders.js';

/** `wakeline <kind> <verb>`, for every query and command that the catalogue has for the kind. */
export function addKind(program: Command, kind: Kind): void {
  const parent = program.command(kind.name).description(kind.help);
  const add = (verb: string, help: string): Command =>
    subcommand(parent, verb, help).option(
      '--retry-ms <ms>',
      'How long to keep trying through an outage',
      wholeNumber(0, 86_400_000),
      10_000,
    );

  for (const [verb, query] of Object.entries(kind.queries)) {
    const command = add(verb, query.help);
    if (query.path) command.argument('<id>');
    const inputOf = addFields(
      command,
      fieldsOf(query.input).filter(({ name }) => name !== 'id'),
    );
    command.action(async () => {
      const input = { ...inputOf(), ...(query.path && { id: command.args[0] }) };
      await (await import('./calls.js')).runQuery(kind, verb, input, command.optsWithGlobals<Shared>());
    });
  }

  const diff = add('diff', 'Show what changed between two points')
    .argument('list' in kind.queries ? '[id]' : '<id>')
    .requiredOption('--from <position|time>', 'The first point, as in "10 minutes ago"', parsePoint)
    .option('--to <position|time>', 'The second point (default: now)', parsePoint);
  diff.action(async (id?: string) => (await import('../audit/diff.js')).diff(kind, id, diff.optsWithGlobals()));

  for (const [verb, { help, input }] of Object.entries(kind.commands)) {
    const command = add(verb, help).option('--idempotency-key <key>', 'Makes it safe to run the same command again');
    const inputOf = addFields(command, fieldsOf(input));
    const order = kind.name === agent.name ? OrderVerb.safeParse(verb).data : undefined;
    if (order) {
      command
        .argument('[id]')
        .option(
          '--label <key=value>',
          'Order all agents with this label (repeatable)',
          (label, before: string[] = []) => [...before, label],
        )
        .option('--no-wait', 'Exit once the order is in the log')
        .action(async (id: string | undefined) => {
          await (await import('./orders.js')).giveOrders(order, id, inputOf(), command.optsWithGlobals<OrderFlags>());
        });
    } else {
      command.argument('<id>').action(async (id: string) => {
        await (
          await import('./calls.js')
        ).runCommand(kind, id, verb, inputOf(), command.optsWithGlobals<CommandFlags>());
      });
    }
  }
}
