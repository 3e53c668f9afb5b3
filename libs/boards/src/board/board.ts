import { board as kind, BOARD_LIMITS } from '@wakeline/domain';
import type { BoardBundle, BoardItem, BoardSummary, ItemState } from '@wakeline/domain';
import { readAll, type CallOptions, type Client, type Reply } from '@wakeline/sdk';
import { Secrets } from '@wakeline/worker';
import type { z } from 'zod';
import { Clone, type CloneOptions } from '../git/clone.js';
import { FORGE_TOKENS, type ForgeOptions } from '../forges/open.js';

type Commands = typeof kind.commands;

/** What every piece of work on a board is given. */
export interface BoardOptions extends CloneOptions, ForgeOptions {
  client: Client;
  board: string;
  /** Any folder of the clone. */
  dir: string;
  secretsDir?: string | undefined;
  /** A fetch or a push of a bundler or of `work` that takes longer gets a notice. 30 s by default. */
  slowRemoteMs?: number | undefined;
  /** For a person: what was done, and what went wrong without stopping it. */
  say: (message: string, level?: 'warn') => void;
}

export const SLOW_REMOTE_MS = 30_000;
export const HELD: ItemState[] = ['assigned', 'working'];

/** Names an item and its present assignment in a command, so that a late repeat can't touch a later attempt. */
export function attemptAt({ item, assignment }: BoardItem): { item: string; assignment: number | undefined } {
  return { item, assignment: assignment ?? undefined };
}

/** One board, through the API. In a dry run it sends no command. */
export class Board {
  readonly id: string;
  readonly secrets: Secrets;
  /** A bundler's. It goes with each command that needs it. */
  lease: string | undefined;

  constructor(
    readonly options: BoardOptions,
    private readonly calls: CallOptions = {},
  ) {
    this.id = options.board;
    this.secrets = new Secrets(options.env ?? process.env, options.secretsDir, FORGE_TOKENS);
  }

  summary(): Promise<BoardSummary> {
    return this.options.client.boards.get(this.id, {}, this.calls);
  }

  async open(): Promise<{ summary: BoardSummary; clone: Clone }> {
    const summary = await this.summary();
    return { summary, clone: await Clone.open(this.options.dir, summary, this.options) };
  }

  /** Unless told otherwise: the open ones, without their bodies. */
  items(filter: Omit<z.input<typeof kind.queries.items.input>, 'id'> = {}): Promise<BoardItem[]> {
    return this.all('items', { open: true, brief: true, ...filter });
  }

  bundles(): Promise<BoardBundle[]> {
    return this.all('bundles', { open: true });
  }

  async send<Verb extends keyof Commands>(
    verb: Verb,
    input: Omit<z.input<Commands[Verb]['input']>, 'lease'>,
  ): Promise<Reply<BoardSummary> | undefined> {
    const { client, dryRun, before } = this.options;
    if (dryRun) return void dryRun(`board ${verb} ${JSON.stringify(input).slice(0, 200)}`);
    await before?.();
    const leased = 'lease' in kind.commands[verb].input.shape;
    return (await client.command(
      kind.name,
      this.id,
      verb,
      { ...input, ...(leased && { lease: this.lease }) },
      this.calls,
    )) as Reply<BoardSummary>;
  }

  warn(warnings: readonly string[]): void {
    for (const warning of warnings) this.options.say(warning, 'warn');
  }

  /** A headline and the end of some output, as the log may have them. */
  failure(headline: string, output = ''): string {
    const head = this.secrets.redact(headline).slice(0, 2000);
    const plain = this.secrets.redact(output.replace(/\x1b\[[\d;]*m/g, '')).trim();
    return plain ? `${head}\n\n${plain.slice(head.length + 2 - BOARD_LIMITS.failureChars)}` : head;
  }

  private async all<Part>(verb: string, input: object): Promise<Part[]> {
    return (await readAll<Part>(this.options.client, kind.name, verb, { ...input, id: this.id }, this.calls)).items;
  }
}
