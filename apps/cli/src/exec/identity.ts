import { createHash } from 'node:crypto';
import { Id } from '@wakeline/domain';

/** A host name that is no valid id is made into one. A hash of it keeps `a.b` and `a-b` apart. */
export function idFromHost(host: string): string {
  if (Id.safeParse(host).success) return host;
  const readable = host
    .replace(/[^A-Za-z0-9_-]+/g, '-')
    .replace(/^[_-]+/, '')
    .slice(0, 119);
  return `${readable || 'host'}-${createHash('sha256').update(host).digest('hex').slice(0, 8)}`;
}
