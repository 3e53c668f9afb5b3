import type { IncomingHttpHeaders } from 'node:http';
import { isLoopback, quote, WakelineError } from '@wakeline/domain';

/**
 * Any web page can reach a server on loopback: by a cross-site request, or under a DNS name rebound to it.
 * The first shows in `Origin`, and the second in `Host`.
 */
export function refuseForeign({ host = '', origin }: IncomingHttpHeaders): WakelineError | undefined {
  if (!isLoopback(host)) {
    const detail = `The Host ${quote(host)} is refused: this server answers only as localhost or 127.0.0.1`;
    return new WakelineError('forbidden', detail, { reason: 'foreign_host' });
  }
  if (origin === undefined || origin.toLowerCase() === `http://${host.toLowerCase()}`) return undefined;
  const detail = `The Origin ${quote(origin)} is refused: only this server's own pages may call it`;
  return new WakelineError('forbidden', detail, { reason: 'foreign_origin' });
}
