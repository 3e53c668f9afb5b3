import type { Msg } from '@nats-io/transport-node';
import { Inject, Injectable } from '@nestjs/common';
import { commandSubject, WakelineError, whyForbidden, type Action, type Via } from '@wakeline/domain';
import { sha256 } from '@wakeline/log';
import { Access, Connection, credentialsOf, PULSE, readCall } from '@wakeline/service';
import { Kernel } from '../kernel.js';
import { viaOf } from './origin.js';

/** Gives the kernel every heartbeat and every pulse on NATS, whichever replica answers the heartbeat. */
@Injectable()
export class HeartbeatListener {
  constructor(
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Access) private readonly access: Access,
    @Inject(Kernel) private readonly kernel: Kernel,
  ) {
    this.listen(`${PULSE}lifecycle`, (message) => this.hearPulse('nats', message));
    this.listen(`${PULSE}gateway`, (message) => this.hearPulse('http', message));
    // The replica that answers a malformed heartbeat tells its sender what is wrong with it.
    this.listen(
      commandSubject('*', '*', 'heartbeat'),
      (message) => void this.hearHeartbeat(message).catch(() => undefined),
    );
  }

  private listen(subject: string, hear: (message: Msg) => void): void {
    this.connection.nats.subscribe(subject, {
      callback: (error, message) => {
        if (!error) hear(message);
      },
    });
  }

  /** On a NATS node that is cut off from the others, a replica hears its own pulse and none of the other nodes' holders. */
  private hearPulse(via: Via, message: Msg): void {
    if (this.connection.log.withMajority) this.kernel.heartbeats.pulse(via, message.string());
  }

  private async hearHeartbeat(message: Msg): Promise<void> {
    const call = readCall(message);
    const { kind, id = '' } = call.action;
    const { lease, healthy } = call.input() as { lease: string; healthy?: boolean };
    const { authorization } = credentialsOf(message);
    const heartbeat = { kind, id, lease, healthy, via: viaOf(message), sender: sha256(authorization ?? '') };
    await this.kernel.heartbeats.hear(heartbeat, () => this.isAllowed(authorization, call.action));
  }

  /** While a token can't be checked, its bearer gets the benefit of the doubt. */
  private async isAllowed(authorization: string | undefined, action: Action): Promise<boolean> {
    try {
      const caller = await this.access.identify(authorization);
      return !whyForbidden(caller, action);
    } catch (error) {
      return error instanceof WakelineError && error.transient;
    }
  }
}
