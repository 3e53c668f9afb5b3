import { hash } from 'node:crypto';
import { idFrom } from '@wakeline/domain';

/** The services make the same id of a pod's name in a token. */
export function idFromHost(host: string): string {
  return idFrom(host, (text) => hash('sha256', text));
}
