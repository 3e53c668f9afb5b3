import { isApproved, WakelineError, type BoardSummary, type BoardBundle } from '@wakeline/domain';
import type { Secrets } from '@wakeline/worker';
import type { Clone } from '../git/clone.js';
import type { Effects } from '../git/git.js';
import type { Forge, ForgeAccess } from './forge.js';
import { PlainGit } from './plain-git.js';

const TOKENS = {
  github: ['GITHUB_TOKEN', 'GH_TOKEN'],
  gitea: ['GITEA_TOKEN'],
  forgejo: ['FORGEJO_TOKEN', 'GITEA_TOKEN'],
};
export const FORGE_TOKENS = [...new Set(Object.values(TOKENS).flat())];

const WRITES = ['propose', 'merge', 'withdraw', 'addLabel', 'removeLabel', 'open', 'close'];

export interface ForgeOptions extends Effects {
  /** The root of the forge's API. By default it follows from the clone's origin. */
  forgeUrl?: string | undefined;
  signal?: AbortSignal | undefined;
}

/** The address comes from this machine's own clone or configuration. One from the board could lead its token anywhere. */
export async function openForge(
  board: { summary(): Promise<BoardSummary>; bundles(): Promise<BoardBundle[]> },
  summary: BoardSummary,
  clone: Clone,
  secrets: Secrets,
  options: ForgeOptions,
): Promise<Forge> {
  const { forge: kind } = summary;
  if (kind === 'git') {
    return new PlainGit(clone, async ({ branch, head }) => {
      const [now, bundles] = await Promise.all([board.summary(), board.bundles()]);
      return bundles.some((bundle) => bundle.branch === branch && isApproved(now, { ...bundle, head }));
    });
  }
  const token = TOKENS[kind].map((name) => secrets.pick([name])[name]?.trim()).find(Boolean);
  if (!token)
    throw new WakelineError('validation', `The board ${summary.id} is on ${kind}, so ${TOKENS[kind][0]} must be set`, {
      reason: 'no_forge_token',
    });
  const origin = await clone.git.read(['config', '--get', 'remote.origin.url']);
  const access = { ...placeOf(summary, origin, options.forgeUrl), token, signal: options.signal };
  const forge =
    kind === 'github'
      ? new (await import('./github.js')).GitHub(access)
      : new (await import('./gitea.js')).Gitea(access);
  return observed<Forge>(forge, kind, options);
}

export function placeOf(
  { forge, repository: named }: Pick<BoardSummary, 'forge' | 'repository'>,
  origin: string,
  forgeUrl?: string,
): Pick<ForgeAccess, 'url' | 'repository'> {
  const spelled = origin.replace(/^(?:[^/@]+@)?([^/:]{2,}):(?!\/\/)/, 'ssh://$1/');
  const remote = /^(https?|ssh|git):/.test(spelled) && URL.canParse(spelled) ? new URL(spelled) : undefined;
  const path = remote?.pathname.replace(/(\.git)?\/*$/, '').split('/') ?? [];
  const repository = named ?? (path.length > 2 ? path.slice(-2).join('/') : undefined);
  const site = remote?.protocol.startsWith('http')
    ? remote.origin + path.slice(0, -2).join('/')
    : remote && `https://${remote.hostname}`;
  const hosted = /^(?:ssh\.|www\.)?(github\.com|[\w-]+\.ghe\.com)$/.exec(remote?.hostname ?? '')?.[1];
  const url =
    forgeUrl ?? (site && (forge !== 'github' ? `${site}/api/v1` : hosted ? `https://api.${hosted}` : `${site}/api/v3`));
  if (url && repository) return { url: url.replace(/\/+$/, ''), repository };
  const lacking = url
    ? 'name its repository with `wakeline board configure --repository`'
    : "give its API's address with --forge-url";
  throw new WakelineError('validation', `The clone's origin doesn't say where the forge is; ${lacking}`);
}

/** Puts each call through the effects. */
function observed<Target extends object>(target: Target, name: string, effects: Effects): Target {
  return new Proxy(target, {
    get(_, key: string) {
      const member: unknown = Reflect.get(target, key);
      if (key === 'tracker') return observed(member as object, name, effects);
      if (typeof member !== 'function') return member;
      return async (...args: unknown[]): Promise<unknown> => {
        if (effects.dryRun && WRITES.includes(key))
          return effects.dryRun(`${name} ${key} ${args.map((arg) => JSON.stringify(arg)).join(' ')}`);
        await effects.before?.();
        const result: unknown = await Reflect.apply(member, target, args);
        await effects.after?.(`${name} ${key}`);
        return result;
      };
    },
  });
}
