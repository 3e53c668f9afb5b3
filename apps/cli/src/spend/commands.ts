import { agent, call, inputFieldsOf, price, spendQuery } from '@wakeline/domain';
import type { Command } from 'commander';
import { addFieldFlags } from '../field-flags.js';
import { addSubcommand, retryOption } from '../flags.js';

const RETRY_MS = 10_000;
const PAGING_FIELDS = ['cursor', 'limit', 'minPosition'];

/** Declares `wakeline spend`, and the verbs about model calls that take more than one request. */
export function addSpendCommands(program: Command, commandsByKind: ReadonlyMap<string, Command>): void {
  const groupOf = ({ name }: { name: string }): Command => commandsByKind.get(name) as Command;
  addSpendCommand(program);
  addActivityVerb(groupOf(agent));
  addTextVerb(groupOf(call));
  addBackdateVerb(groupOf(price));
}

function addVerb(parent: Command, name: string, help: string): Command {
  return addSubcommand(parent, name, help).addOption(retryOption(RETRY_MS));
}

/** Gives a command those filters of the report that pass the test, and returns the function that reads them. */
function addFilterFlags(command: Command, isWanted: (name: string) => boolean): () => Record<string, unknown> {
  return addFieldFlags(
    command,
    inputFieldsOf(spendQuery.input).filter(({ name }) => isWanted(name)),
  );
}

function addSpendCommand(program: Command): void {
  const command = addVerb(program, 'spend', 'Show what model calls have cost, beside the budgets');
  const readFilter = addFilterFlags(command, (name) => !PAGING_FIELDS.includes(name));
  command.option('--csv', 'Print CSV, for a spreadsheet').action(async () => {
    const { printSpend } = await import('./spend.js');
    await printSpend(readFilter(), command.optsWithGlobals());
  });
}

function addActivityVerb(agentGroup: Command): void {
  const command = addVerb(
    agentGroup,
    'activity',
    'Show what an agent did, who allowed it and what it cost, oldest first',
  );
  const readRange = addFilterFlags(command, (name) => ['since', 'until', 'limit'].includes(name));
  command.argument('<id>', "The agent's id").action(async (id: string) => {
    const { printActivity } = await import('./activity.js');
    await printActivity(id, readRange(), command.optsWithGlobals());
  });
}

function addTextVerb(callGroup: Command): void {
  const command = addVerb(callGroup, 'text', "Show a proxied call's prompt and reply");
  command.argument('<id>', "The call's id").action(async (id: string) => {
    const { printCallText } = await import('./call-text.js');
    await printCallText(id, command.optsWithGlobals());
  });
}

function addBackdateVerb(priceGroup: Command): void {
  const command = addVerb(
    priceGroup,
    'backdate',
    'Apply a price to the earlier calls of its model, and so to their budgets',
  );
  const readRange = addFilterFlags(command, (name) => ['since', 'until'].includes(name));
  command.argument('<id>', "The price's id").action(async (id: string) => {
    const { backdatePrice } = await import('./backdate.js');
    await backdatePrice(id, readRange(), command.optsWithGlobals());
  });
}
