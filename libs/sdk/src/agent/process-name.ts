import { hostname } from 'node:os';

const MAX_HOST_NAME_CHARS = 200;

/** Names this process as `host:pid`. A lease shows this name to people, so that they can find its holder. */
export function processName(): string {
  return `${truncatedHostName()}:${process.pid}`;
}

/**
 * The name of this machine. The variable `HOSTNAME` comes first, because Kubernetes may truncate a pod's own host name,
 * and the pod's manifest can give the whole name in that variable.
 */
export function hostName(): string {
  return process.env.HOSTNAME?.trim() || hostname();
}

/** As much of the host name as a lease can store. */
export function truncatedHostName(): string {
  return hostName().slice(0, MAX_HOST_NAME_CHARS);
}
