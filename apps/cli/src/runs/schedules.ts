// The verbs of `wakeline schedule` that do more than make one API call.
import { schedule, type Page, type ScheduleSummary, type StartRunInput } from '@wakeline/domain';
import { createClient } from '../api/create-client.js';
import { runCommand, type CommandFlags } from '../api/run-command.js';
import { printTable } from '../api/tables.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote } from '../output.js';
import { withNumberSpellings } from './context.js';

type SetFlags = CommandFlags & Pick<StartRunInput, 'blueprint' | 'context' | 'workflow' | 'input'>;

/** The flags `--blueprint`, `--context`, `--workflow` and `--input` are short for those fields of `--start`. */
export function setSchedule(id: string, settings: { start?: object }, flags: SetFlags): Promise<void> {
  const { blueprint, context, workflow, input } = flags;
  const fields = Object.entries(withNumberSpellings({ blueprint, context, workflow, input } as object));
  const givenFields = Object.fromEntries(fields.filter(([, value]) => value !== undefined));
  return runCommand(schedule, id, 'set', { ...settings, start: { ...settings.start, ...givenFields } }, flags);
}

/** Prints each time in UTC, and beside it as a clock in the schedule's time zone shows it. */
export async function printTimes(id: string, input: object, flags: CommonFlags): Promise<void> {
  const client = createClient(flags);
  const times = (await client.query(schedule.name, 'times', input)) as Page<{ time: string }>;
  if (flags.json) return printJson(times);

  const { state, timezone } = (await client.query(schedule.name, 'get', { id })) as ScheduleSummary;
  const clock = new Intl.DateTimeFormat('en-GB', {
    dateStyle: 'full',
    timeStyle: 'long',
    timeZone: timezone ?? undefined,
  });
  const rows = times.items.map(({ time }) => [time, clock.format(new Date(time))]);
  printTable(['time', 'localTime'], rows);
  if (state === 'paused') printNote(`${id} is paused, and fires at these times only once it is resumed`);
}
