import { isBundleApproved, WakelineError, type BoardSummary, type BoardBundle } from '@wakeline/domain';
import type { Secrets } from '@wakeline/worker';
import type { Clone } from '../git/clone.js';
import type { EffectOptions } from '../git/git.js';
import type { Forge, ForgeAccess, Proposal } from './forge.js';
import { locateForge } from './locate-forge.js';
import { PlainGit } from './plain-git.js';

/** The variables that may hold each forge's token, in order of preference. */
const TOKEN_VARIABLES = {
  github: ['GITHUB_TOKEN', 'GH_TOKEN'],
  gitea: ['GITEA_TOKEN'],
  forgejo: ['FORGEJO_TOKEN', 'GITEA_TOKEN'],
};
export const FORGE_TOKEN_VARIABLES = [...new Set(Object.values(TOKEN_VARIABLES).flat())];

/** The methods of `Forge` and `IssueTracker` that change something. A dry run only reports their calls. */
const WRITE_METHODS = ['propose', 'merge', 'withdraw', 'addLabel', 'removeLabel', 'open', 'close'];

export interface ForgeOptions extends EffectOptions {
  /** The root of the forge's API. By default it follows from the clone's origin. */
  forgeUrl?: string | undefined;
  signal?: AbortSignal | undefined;
}

interface BoardReader {
  summary(): Promise<BoardSummary>;
  listBundles(): Promise<BoardBundle[]>;
}

/**
 * Creates the `Forge` that a board is configured for. The forge's address comes only from this machine's own clone or
 * configuration, because an address from the board could send the token anywhere.
 */
export async function openForge(
  board: BoardReader,
  summary: BoardSummary,
  clone: Clone,
  secrets: Secrets,
  options: ForgeOptions,
): Promise<Forge> {
  const forgeName = summary.forge;
  if (forgeName === 'git') return new PlainGit(clone, (proposal) => isApprovedOnBoard(board, proposal));

  const variables = TOKEN_VARIABLES[forgeName];
  const token = variables.map((name) => secrets.pick([name])[name]?.trim()).find(Boolean);
  if (!token) {
    const detail = `The board ${summary.id} is on ${forgeName}, so ${variables[0]} must be set`;
    throw new WakelineError('validation', detail, { reason: 'no_forge_token' });
  }

  const origin = await clone.git.read(['config', '--get', 'remote.origin.url']);
  const access = { ...locateForge(summary, origin, options.forgeUrl), token, signal: options.signal };
  const forge = await createHostedForge(forgeName, access);
  return withEffectOptions(forge, forgeName, options);
}

/** Plain git has no reviews, so the board itself records approvals. */
async function isApprovedOnBoard(board: BoardReader, { branch, head }: Proposal): Promise<boolean> {
  const [summary, bundles] = await Promise.all([board.summary(), board.listBundles()]);
  return bundles.some((bundle) => bundle.branch === branch && isBundleApproved(summary, { ...bundle, head }));
}

/** A forge's code is loaded only when a board needs it. */
async function createHostedForge(forgeName: keyof typeof TOKEN_VARIABLES, access: ForgeAccess): Promise<Forge> {
  if (forgeName === 'github') {
    const { GitHub } = await import('./github.js');
    return new GitHub(access);
  }
  const { Gitea } = await import('./gitea.js');
  return new Gitea(access);
}

/** Wraps a forge and its tracker, so that each method obeys a dry run, and runs the hooks before and after its call. */
function withEffectOptions<Target extends object>(target: Target, forgeName: string, effects: EffectOptions): Target {
  return new Proxy(target, {
    get(_, key: string) {
      const member: unknown = Reflect.get(target, key);
      if (key === 'tracker') return withEffectOptions(member as object, forgeName, effects);
      if (typeof member !== 'function') return member;

      const operation = `${forgeName} ${key}`;
      return async (...args: unknown[]): Promise<unknown> => {
        if (effects.dryRun && WRITE_METHODS.includes(key)) {
          return effects.dryRun(`${operation} ${args.map((arg) => JSON.stringify(arg)).join(' ')}`);
        }
        await effects.beforeCall?.();
        const result: unknown = await Reflect.apply(member, target, args);
        await effects.afterCall?.(operation);
        return result;
      };
    },
  });
}
