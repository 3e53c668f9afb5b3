import { board } from '@wakeline/domain';
import { Option, type Command } from 'commander';
import type { SpecialVerb } from '../api/special-verb.js';
import {
  addProxyOptions,
  addSubcommand,
  DAY_MS,
  HOUR_MS,
  retryOption,
  takeOverOption,
  ttlOption,
  whenCutOffOption,
  wholeNumber,
} from '../flags.js';

type BoardVerb = keyof typeof board.commands;

/**
 * Declares `pop`, `land`, `work` and `bundle`: the commands that work on a board from inside a git clone.
 * A board is one repository's queue of work for coding agents.
 */
export function addBoardCommands(program: Command): void {
  addPopCommand(program);
  addLandCommand(program);
  addWorkCommand(program);
  addBundleCommand(program);
}

/** Gives `--dry-run` to each `wakeline board <verb>` that changes a board. */
export const BOARD_VERBS: Record<string, SpecialVerb> = Object.fromEntries(
  Object.keys(board.commands).map((verb) => [verb, withDryRun(verb as BoardVerb)]),
);

function withDryRun(verb: BoardVerb): SpecialVerb {
  return {
    addOptions: (command) => command.option('--dry-run', 'Print what would be done, without doing it'),
    run: async (...args) => (await import('./verbs.js')).runBoardVerb(verb, ...args),
  };
}

function addPopCommand(program: Command): void {
  const command = addAgentCommand(program, 'pop', "Take a board's next item, and check out a branch for it");
  command.option('--item <item>', 'Take this item instead of the next one');
  command.action(async () => {
    const { popItem } = await import('./items.js');
    await popItem(command.optsWithGlobals());
  });
}

function addLandCommand(program: Command): void {
  const command = addAgentCommand(program, 'land', "Push an agent's work on its item for bundling, and free the agent");
  command.option('--force-free', 'Free the agent without landing: push any commits, and make its item ready again');
  command.action(async () => {
    const { landItem } = await import('./items.js');
    await landItem(command.optsWithGlobals());
  });
}

function addWorkCommand(program: Command): void {
  const help = "Run an agent that repeatedly takes a board's item, runs a coding program on it, and lands the work";
  const programHelp =
    "The coding program and its arguments, run without a shell. It gets the item's text on stdin, or in place of {prompt}";
  const backoffHelp = 'The wait after a failure; it doubles with each failure in a row, up to 5 minutes';

  const command = addAgentCommand(program, 'work', help);
  addWorktreeOptions(command, 'the program');
  addProxyOptions(command);
  command
    .usage('[options] -- <program> [arguments...]')
    .argument('<program...>', programHelp)
    .option('--backoff-ms <ms>', backoffHelp, wholeNumber(0, 300_000), 5000)
    .addOption(takeOverOption())
    .addOption(whenCutOffOption())
    .passThroughOptions();
  command.action(async (argv: string[]) => {
    const { runWorkCommand } = await import('./work.js');
    await runWorkCommand(argv, command.optsWithGlobals());
  });
}

function addBundleCommand(program: Command): void {
  const help = "Bundle a board's landed items, check the bundles, merge those that pass, and split those that fail";
  const command = addCloneCommand(program, 'bundle', help);
  addWorktreeOptions(command, 'the check');
  command
    .option('--check <command>', 'A shell command that must pass in a checkout of the bundle')
    .option('--watch', 'Keep bundling until stopped')
    .option('--poll-ms <ms>', 'With --watch: how often to poll the git remote', wholeNumber(100, HOUR_MS), 30_000);
  command.action(async () => {
    const { runBundler } = await import('./bundle.js');
    await runBundler(command.optsWithGlobals());
  });
}

/** Adds a command with the flags that all work in a clone needs. */
function addCloneCommand(program: Command, name: string, help: string): Command {
  const forgeUrlHelp = "The root of the forge's API; by default it is derived from the remote `origin`";
  return addSubcommand(program, name, help)
    .addOption(new Option('--board <id>', "The board's id").env('WAKELINE_BOARD').makeOptionMandatory())
    .addOption(new Option('--forge-url <url>', forgeUrlHelp).env('WAKELINE_FORGE_URL'))
    .option('--dry-run', 'Print the git and forge operations, without doing them')
    .addOption(retryOption(30_000));
}

/** Adds a command that works in a clone as one of the board's agents. */
function addAgentCommand(program: Command, name: string, help: string): Command {
  const agentOption = new Option('--agent <name>', 'The agent that does the work; it need not be registered');
  return addCloneCommand(program, name, help).addOption(agentOption.env('WAKELINE_AGENT_ID').makeOptionMandatory());
}

/** Adds the flags of a command that holds a lease and runs a task, such as "the check", in git worktrees. */
function addWorktreeOptions(command: Command, task: string): void {
  const timeoutHelp = `The time limit for ${task}, and for the setup (default: an hour)`;
  command
    .option('--setup <command>', 'A shell command that prepares each new worktree')
    .option('--timeout-ms <ms>', timeoutHelp, wholeNumber(1, DAY_MS))
    .addOption(ttlOption("This command's lease expires after this long without a heartbeat"));
}
