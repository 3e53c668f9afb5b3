import { Inject, Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { viewSubject } from '@wakeline/domain';
import { ArchiveFolder, Storage } from '@wakeline/log';
import { callServiceJson, Connection, Host, WATCHED_PREFIX } from '@wakeline/service';
import type { Views } from '../environment.js';
import { Kernel } from '../kernel.js';
import { StorageGuard } from '../storage/storage-guard.js';
import { telemetryOf } from './telemetry.js';

/**
 * The kernel with its real environment: storage in NATS, views in the other services. It starts and stops with its
 * service.
 */
@Injectable()
export class HostedKernel extends Kernel implements OnApplicationBootstrap, OnModuleDestroy {
  constructor(
    @Inject(Host) host: Host,
    @Inject(Connection) connection: Connection,
    @Inject(Storage) storage: Storage,
    @Inject(StorageGuard) capacity: StorageGuard,
  ) {
    super({
      storage,
      capacity,
      views: viewsOn(connection),
      archive: host.config.archiveDir === undefined ? undefined : new ArchiveFolder(host.config.archiveDir),
      lastRestore: () => connection.gate.requireOpen(),
      isServing: () => connection.isOnline && !connection.gate.closedReason,
      logger: host.logger,
      telemetry: telemetryOf(host),
    });
  }

  onApplicationBootstrap(): void {
    this.start();
  }

  onModuleDestroy(): Promise<void> {
    return this.stop();
  }
}

function viewsOn({ nats }: Connection): Views {
  return {
    ask: (service, subject, input) => callServiceJson(nats, service, subject, input),
    listWatched: (kind, query) => callServiceJson(nats, kind.view?.service ?? '', WATCHED_PREFIX + kind.name, query),
    listFinished: (kind, query) =>
      callServiceJson(nats, kind.view?.service ?? '', viewSubject(kind.plural, 'finished'), query),
  };
}
