import type { IncomingHttpHeaders } from 'node:http';
import { isLoopback, quote, WakelineError } from '@wakeline/domain';

/**
 * Returns a refusal for a request that another site's page sent through the user's browser. Any page can reach a server
 * on loopback: by a cross-site request, which shows in `Origin`, or by DNS rebinding, which shows in `Host`.
 */
export function refuseCrossSiteRequest({ host = '', origin }: IncomingHttpHeaders): WakelineError | undefined {
  if (!isLoopback(host)) {
    const detail = `The Host ${quote(host)} is refused: this server answers only as localhost or 127.0.0.1`;
    return new WakelineError('forbidden', detail, { reason: 'foreign_host' });
  }
  if (origin === undefined || origin.toLowerCase() === `http://${host.toLowerCase()}`) return undefined;
  const detail = `The Origin ${quote(origin)} is refused: only this server's own pages may call it`;
  return new WakelineError('forbidden', detail, { reason: 'foreign_origin' });
}
