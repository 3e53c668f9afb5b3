import type { ServiceDefinition } from '@wakeline/service';
import { AgentHealthController } from './agent-health.controller.js';
import { Blueprints, BlueprintsController } from './blueprints.js';
import { CommandsController } from './commands.controller.js';
import { Conversations } from './conversations.js';
import { Courier } from './courier.js';
import { Entities } from './entities.js';
import { Eraser } from './eraser.js';
import { Executor } from './executor.js';
import { Facts } from './facts.js';
import { Heartbeats } from './heartbeats.js';
import { JobConversations } from './job-conversations.js';
import { Jobs } from './jobs.js';
import { Letters } from './letters.js';
import { StandbySweeper } from './leases/standby-sweeper.js';
import { OperationsController } from './operations.controller.js';
import { Runs } from './runs.js';
import { UploadsController } from './uploads.controller.js';
import { Uploads } from './uploads.js';
import { SettingsController } from './settings.controller.js';
import { BlobSweeper } from './storage/blob-sweeper.js';
import { LossCheck } from './storage/loss-check.js';
import { Losses } from './storage/losses.js';
import { NatsMonitor } from './storage/nats-monitor.js';
import { StorageGuard } from './storage/storage-guard.js';
import { Suspects } from './suspects.js';
import { Sweeper } from './sweeper.js';
import { ViewlessController } from './viewless.controller.js';

export function lifecycle(): ServiceDefinition {
  return {
    name: 'lifecycle',
    controllers: [
      CommandsController,
      AgentHealthController,
      BlueprintsController,
      OperationsController,
      SettingsController,
      UploadsController,
      ViewlessController,
    ],
    providers: [
      Entities,
      Blueprints,
      Facts,
      Executor,
      Eraser,
      Letters,
      JobConversations,
      Jobs,
      Courier,
      Conversations,
      Runs,
      Uploads,
      Heartbeats,
      Suspects,
      Sweeper,
      StandbySweeper,
      NatsMonitor,
      StorageGuard,
      LossCheck,
      Losses,
      BlobSweeper,
    ],
  };
}
