import type { ServiceDefinition } from '@wakeline/service';
import { BudgetMetrics } from './installation/budget-metrics.js';
import { DenialsController } from './installation/denials.controller.js';
import { OperationsController } from './installation/operations.controller.js';
import { Repairs } from './installation/repairs.js';
import { RetentionMetrics } from './installation/retention-metrics.js';
import { SettingsController } from './installation/settings.controller.js';
import { EntryInspector } from './installation/entry-inspector.js';
import { Kernel } from './kernel.js';
import { BlobSweeper } from './storage/blob-sweeper.js';
import { LossCheck } from './storage/loss-check.js';
import { LossAcceptance } from './storage/loss-acceptance.js';
import { NatsMonitor } from './storage/nats-monitor.js';
import { StorageGuard } from './storage/storage-guard.js';
import { UsageMonitor } from './storage/usage-monitor.js';
import { CommandsController } from './transport/commands.controller.js';
import { HeartbeatListener } from './transport/heartbeat-listener.js';
import { HostedKernel } from './transport/hosted-kernel.js';
import { QueriesController } from './transport/queries.controller.js';
import { UploadsController } from './transport/uploads.controller.js';

/** The lifecycle service, which decides every command and is the only writer of the log. */
export function lifecycle(): ServiceDefinition {
  return {
    name: 'lifecycle',
    controllers: [
      CommandsController,
      QueriesController,
      UploadsController,
      DenialsController,
      OperationsController,
      SettingsController,
    ],
    providers: [
      { provide: Kernel, useClass: HostedKernel },
      HeartbeatListener,
      Repairs,
      EntryInspector,
      NatsMonitor,
      StorageGuard,
      LossCheck,
      LossAcceptance,
      BlobSweeper,
      UsageMonitor,
      BudgetMetrics,
      RetentionMetrics,
    ],
  };
}
