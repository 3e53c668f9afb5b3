import { Inject, Injectable } from '@nestjs/common';
import { messageOf } from '@wakeline/domain';
import { Host } from '@wakeline/service';

const TIMEOUT_MS = 2000;

/** The part of nats-server's `/varz` that a client can't learn any other way. */
export interface Varz {
  jetstream?: { config?: { sync_always?: boolean; max_storage?: number }; stats?: { storage?: number } };
}

/**
 * Reads nats-server's monitoring port. Each method returns undefined if no port is set, or if the port does not answer.
 */
@Injectable()
export class NatsMonitor {
  constructor(@Inject(Host) private readonly host: Host) {}

  varz(): Promise<Varz | undefined> {
    return this.read<Varz>('/varz');
  }

  /**
   * The server's error about a write that its disk refused. A node of a cluster reacts to such a write by turning
   * JetStream off.
   */
  async writeError(): Promise<string | undefined> {
    const health = await this.read<{ error?: string }>('/healthz');
    return /write error|JetStream not enabled/.test(health?.error ?? '') ? health?.error : undefined;
  }

  private async read<Page>(path: string): Promise<Page | undefined> {
    const { config, logger } = this.host;
    if (!config.natsMonitorUrl) return undefined;
    try {
      const response = await fetch(new URL(path, config.natsMonitorUrl), { signal: AbortSignal.timeout(TIMEOUT_MS) });
      return (await response.json()) as Page;
    } catch (error) {
      logger.debug({ error: messageOf(error) }, "nats-server's monitoring port does not answer");
      return undefined;
    }
  }
}
