import { board } from '@wakeline/domain';
import { Option, type Command } from 'commander';
import type { SpecialVerb } from '../api/verb.js';
import { retryOption, subcommand, takeOverOption, ttlOption, whenCutOffOption, wholeNumber } from '../flags.js';

const DAY_MS = 86_400_000;

/** Each of the catalogue's commands on a board has a dry run. */
export const BOARD_VERBS: Record<string, SpecialVerb> = Object.fromEntries(
  (Object.keys(board.commands) as (keyof typeof board.commands)[]).map((verb): [string, SpecialVerb] => [
    verb,
    {
      options: (command) => command.option('--dry-run', 'Print what would be done, and do none of it'),
      run: async (...args) => (await import('./verbs.js')).runVerb(verb, ...args),
    },
  ]),
);

/** The commands that work on a board from inside a git clone. */
export function addBoardCommands(program: Command): void {
  const onBoard = (name: string, help: string): Command =>
    subcommand(program, name, help)
      .addOption(new Option('--board <id>', 'The board').env('WAKELINE_BOARD').makeOptionMandatory())
      .addOption(
        new Option('--forge-url <url>', "The root of the forge's API; by default it follows from origin").env(
          'WAKELINE_FORGE_URL',
        ),
      )
      .option('--dry-run', 'Print the git and forge operations, and do none')
      .addOption(retryOption(30_000));
  const asAgent = (name: string, help: string): Command =>
    onBoard(name, help).addOption(
      new Option('--agent <name>', 'Who works; it needs no registration')
        .env('WAKELINE_AGENT_ID')
        .makeOptionMandatory(),
    );
  const inWorktrees = (command: Command, what: string): Command =>
    command
      .option('--setup <command>', 'A line for a shell, which prepares each new worktree')
      .option(
        '--timeout-ms <ms>',
        `The most time for ${what}, and for the setup (default: an hour)`,
        wholeNumber(1, DAY_MS),
      )
      .addOption(ttlOption('Its lease ends after this much silence'));

  const pop = asAgent('pop', "Take a board's next item, and check out a branch for it").option(
    '--item <item>',
    'Take this one',
  );
  pop.action(async () => (await import('./items.js')).popItem(pop.optsWithGlobals()));

  const land = asAgent('land', "Push the agent's work for bundling, and free the agent");
  land.option('--force-free', 'Free the agent, and make its item ready again with any commits that it has');
  land.action(async () => (await import('./items.js')).landItem(land.optsWithGlobals()));

  const work = inWorktrees(
    asAgent('work', 'Be an agent that pops, runs a coding program and lands, again and again'),
    'the program',
  )
    .usage('[options] -- <program> [arguments...]')
    .argument('<program...>', "It gets the item's text on stdin, or in place of {prompt}; no shell reads it")
    .option('--backoff-ms <ms>', 'The wait after a failure; it doubles, up to 5 minutes', wholeNumber(0, 300_000), 5000)
    .addOption(takeOverOption())
    .addOption(whenCutOffOption())
    .passThroughOptions();
  work.action(async (argv: string[]) => (await import('./work.js')).workOn(argv, work.optsWithGlobals()));

  const bundle = inWorktrees(onBoard('bundle', 'Bundle what has landed; check, split and merge bundles'), 'the check')
    .option('--check <command>', 'A line for a shell, which must pass in a checkout of the bundle')
    .option('--watch', 'Go on until stopped')
    .option('--poll-ms <ms>', 'With --watch: how often to look at the remote', wholeNumber(100, 3_600_000), 30_000);
  bundle.action(async () => (await import('./bundle.js')).bundle(bundle.optsWithGlobals()));
}
