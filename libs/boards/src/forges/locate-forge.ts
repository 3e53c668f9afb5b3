import { WakelineError, type BoardSummary } from '@wakeline/domain';
import type { ForgeAccess } from './forge.js';

/** The start of git's short form of an SSH address, `user@host:`. It captures the host. */
const SCP_STYLE_PREFIX = /^(?:[^/@]+@)?([^/:]{2,}):(?!\/\/)/;
const NETWORK_SCHEME = /^(https?|ssh|git):/;
const DOT_GIT_AND_SLASHES = /(\.git)?\/*$/;
/** A site that GitHub itself hosts. Its API is at `api.` and the captured name. */
const GITHUB_CLOUD_HOST = /^(?:ssh\.|www\.)?(github\.com|[\w-]+\.ghe\.com)$/;

/**
 * Works out the address of a forge's API, and the repository's `owner/name`, from the URL of a clone's `origin`.
 * The board's own `repository` and an explicit `forgeUrl` take precedence.
 */
export function locateForge(
  board: Pick<BoardSummary, 'forge' | 'repository'>,
  origin: string,
  forgeUrl?: string,
): Pick<ForgeAccess, 'url' | 'repository'> {
  const remote = parseRemoteUrl(origin);
  const url = forgeUrl ?? (remote && apiUrlOf(board.forge, remote));
  const repository = board.repository ?? (remote && repositoryOf(remote));
  if (url && repository) return { url: url.replace(/\/+$/, ''), repository };

  const advice = url
    ? 'name its repository with `wakeline board configure --repository`'
    : "give its API's address with --forge-url";
  throw new WakelineError('validation', `The clone's origin doesn't say where the forge is; ${advice}`);
}

/** Returns undefined for a remote that is not on the network, such as a folder. */
function parseRemoteUrl(origin: string): URL | undefined {
  const url = origin.replace(SCP_STYLE_PREFIX, 'ssh://$1/');
  return NETWORK_SCHEME.test(url) && URL.canParse(url) ? new URL(url) : undefined;
}

function apiUrlOf(forge: BoardSummary['forge'], remote: URL): string {
  // Over HTTP, whatever comes before `owner/name` is the path at which the forge is installed.
  const installPath = pathSegmentsOf(remote).slice(0, -2).join('/');
  const site = remote.protocol.startsWith('http') ? remote.origin + installPath : `https://${remote.hostname}`;
  if (forge !== 'github') return `${site}/api/v1`;

  const cloudHost = GITHUB_CLOUD_HOST.exec(remote.hostname)?.[1];
  return cloudHost ? `https://api.${cloudHost}` : `${site}/api/v3`;
}

function repositoryOf(remote: URL): string | undefined {
  const segments = pathSegmentsOf(remote);
  return segments.length > 2 ? segments.slice(-2).join('/') : undefined;
}

/** The first segment is empty, since the path starts with a slash. */
function pathSegmentsOf(remote: URL): string[] {
  return remote.pathname.replace(DOT_GIT_AND_SLASHES, '').split('/');
}
