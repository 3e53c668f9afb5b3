import type { Grant } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { Lease } from '@wakeline/worker';

export class TurnLease extends Lease {
  constructor(
    client: Client,
    readonly conversation: string,
    readonly grant: Grant,
  ) {
    super(grant.ttlMs, (options) => client.conversations.heartbeat(conversation, { lease: grant.lease }, options));
  }
}
