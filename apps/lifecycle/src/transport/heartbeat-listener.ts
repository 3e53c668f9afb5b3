import type { Msg } from '@nats-io/transport-node';
import { Inject, Injectable } from '@nestjs/common';
import {
  commandSubject,
  WakelineError,
  whyForbidden,
  type RequestedAction,
  type RequestChannel,
} from '@wakeline/domain';
import { sha256 } from '@wakeline/log';
import { Access, Connection, credentialsOf, PULSE_PREFIX, parseRequest } from '@wakeline/service';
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
    this.listen(`${PULSE_PREFIX}lifecycle`, (message) => this.onPulse('nats', message));
    this.listen(`${PULSE_PREFIX}gateway`, (message) => this.onPulse('http', message));
    this.listen(commandSubject('*', '*', 'heartbeat'), (message) => {
      // A malformed heartbeat is ignored here. The replica that answers it tells the sender what is wrong.
      this.onHeartbeat(message).catch(() => undefined);
    });
  }

  private listen(subject: string, onMessage: (message: Msg) => void): void {
    this.connection.nats.subscribe(subject, {
      callback: (error, message) => {
        if (!error) onMessage(message);
      },
    });
  }

  /**
   * A replica on a NATS node that is cut off from the others still gets its own pulses, but no heartbeats from the
   * other nodes. So those pulses don't count.
   */
  private onPulse(via: RequestChannel, message: Msg): void {
    if (this.connection.log.hasMajority) this.kernel.heartbeats.pulse(via, message.string());
  }

  private async onHeartbeat(message: Msg): Promise<void> {
    const call = parseRequest(message);
    const { kind, id = '' } = call.action;
    const { lease, healthy } = call.input() as { lease: string; healthy?: boolean };
    const { authorization } = credentialsOf(message);
    const heartbeat = { kind, id, lease, healthy, via: viaOf(message), sender: sha256(authorization ?? '') };
    await this.kernel.heartbeats.receive(heartbeat, () => this.isAllowed(authorization, call.action));
  }

  /** A heartbeat counts while its token can't be checked, because that outage is not the holder's fault. */
  private async isAllowed(authorization: string | undefined, action: RequestedAction): Promise<boolean> {
    try {
      const caller = await this.access.identify(authorization);
      return !whyForbidden(caller, action);
    } catch (error) {
      return error instanceof WakelineError && error.transient;
    }
  }
}
