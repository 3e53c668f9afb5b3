import { hash } from 'node:crypto';
import { idFrom } from '@wakeline/domain';

/**
 * The agent's id when `wakeline exec` has no `--id`: the host name, changed into a valid id if it is not one.
 * The services derive an id in the same way from the pod's name in a token, and the two ids must match.
 */
export function defaultAgentIdOf(hostName: string): string {
  return idFrom(hostName, (text) => hash('sha256', text));
}
