import { board as boardKind, BOARD_LIMITS } from '@wakeline/domain';
import type { BoardBundle, BoardItem, BoardSummary } from '@wakeline/domain';
import { readAll, type CallOptions, type Reply } from '@wakeline/sdk';
import { Secrets } from '@wakeline/worker';
import type { z } from 'zod';
import { FORGE_TOKEN_VARIABLES } from '../forges/open-forge.js';
import { Clone } from '../git/clone.js';
import type { BoardOptions } from './board-options.js';

const MAX_HEADLINE_CHARS = 2000;
const MAX_DRY_RUN_INPUT_CHARS = 200;
const COLOR_CODES = /\x1b\[[\d;]*m/g;

type Commands = typeof boardKind.commands;
type ItemFilter = Omit<z.input<typeof boardKind.queries.items.input>, 'id'>;

/** Reads and changes one board through Wakeline's API, for an agent or the bundler. A dry run sends no command. */
export class BoardClient {
  readonly id: string;
  readonly secrets: Secrets;
  /** The id of the bundler's lease, which goes with each command that needs it. An agent has none. */
  lease: string | undefined;

  constructor(
    readonly options: BoardOptions,
    private readonly callOptions: CallOptions = {},
  ) {
    this.id = options.board;
    this.secrets = new Secrets(options.env ?? process.env, options.secretsDir, FORGE_TOKEN_VARIABLES);
  }

  summary(): Promise<BoardSummary> {
    return this.options.client.boards.get(this.id, {}, this.callOptions);
  }

  /** Opens the local clone. That needs the board's summary, which is returned too. */
  async openClone(): Promise<{ summary: BoardSummary; clone: Clone }> {
    const summary = await this.summary();
    const clone = await Clone.open(this.options.dir, summary, this.options);
    return { summary, clone };
  }

  /** By default it lists only open items, without their bodies. `open: false` includes closed items. */
  listItems(filter: ItemFilter = {}): Promise<BoardItem[]> {
    return this.readAllPages('items', { open: true, brief: true, ...filter });
  }

  /** The item that an agent holds now, if there is one that matches. */
  async findHeldItem(filter: Pick<ItemFilter, 'agent' | 'item'>): Promise<BoardItem | undefined> {
    const [item] = await this.listItems({ ...filter, state: ['assigned', 'working'] });
    return item;
  }

  /** The open bundles, and the closed bundles that are not tidied yet. */
  listBundles(): Promise<BoardBundle[]> {
    return this.readAllPages('bundles', { open: true });
  }

  /**
   * Sends a command to the board. A dry run only prints the command, through the function `dryRun`, and returns
   * undefined.
   */
  async send<Verb extends keyof Commands>(
    verb: Verb,
    input: Omit<z.input<Commands[Verb]['input']>, 'lease'>,
  ): Promise<Reply<BoardSummary> | undefined> {
    const { client, dryRun } = this.options;
    if (dryRun) {
      dryRun(`board ${verb} ${JSON.stringify(input).slice(0, MAX_DRY_RUN_INPUT_CHARS)}`);
      return undefined;
    }

    await this.options.beforeCall?.();
    const needsLease = 'lease' in boardKind.commands[verb].input.shape;
    const fullInput = needsLease ? { ...input, lease: this.lease } : input;
    return (await client.command(boardKind.name, this.id, verb, fullInput, this.callOptions)) as Reply<BoardSummary>;
  }

  /** Tells the person at this process what was done. */
  report(message: string): void {
    this.options.report(message);
  }

  warn(...warnings: string[]): void {
    for (const warning of warnings) this.options.report(warning, 'warn');
  }

  /** A headline and the end of a program's output, as a text that may go in the log: short, and without secrets. */
  formatFailure(headline: string, output = ''): string {
    const safeHeadline = this.secrets.redact(headline).slice(0, MAX_HEADLINE_CHARS);
    const safeOutput = this.secrets.redact(output.replace(COLOR_CODES, '')).trim();
    if (!safeOutput) return safeHeadline;

    const roomForOutput = BOARD_LIMITS.failureChars - safeHeadline.length - '\n\n'.length;
    return `${safeHeadline}\n\n${safeOutput.slice(-roomForOutput)}`;
  }

  private async readAllPages<Row>(verb: string, input: object): Promise<Row[]> {
    const { client } = this.options;
    const { items } = await readAll<Row>(client, boardKind.name, verb, { ...input, id: this.id }, this.callOptions);
    return items;
  }
}

/**
 * The fields of a command that name an item and its current assignment to an agent, so that a late retry of the command
 * can't touch a later assignment.
 */
export function assignmentOf({ item, assignment }: BoardItem): { item: string; assignment: number | undefined } {
  return { item, assignment: assignment ?? undefined };
}
