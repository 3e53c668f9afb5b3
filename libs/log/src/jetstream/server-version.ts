import type { NatsConnection } from '@nats-io/transport-node';
import { WakelineError } from '@wakeline/domain';

/** The first version with atomic batches. An older server would store a batch's messages one by one. */
export const MIN_NATS_VERSION = '2.12';

const versionCollator = new Intl.Collator('en', { numeric: true });

export function isSupportedNats(version: string): boolean {
  return versionCollator.compare(version, MIN_NATS_VERSION) >= 0;
}

/** Throws if the connected nats-server is too old to store an append of several events all or none. */
export function assertSupportedNats({ info }: NatsConnection): void {
  if (!info || isSupportedNats(info.version)) return;
  const detail =
    `This nats-server is version ${info.version}, and Wakeline needs ${MIN_NATS_VERSION} or later. ` +
    'Upgrade every NATS node, and keep its store';
  throw new WakelineError('unavailable', detail, { reason: 'log_away' });
}
