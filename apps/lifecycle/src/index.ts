import type { ServiceDefinition } from '@wakeline/service';
import { AgentHealthController } from './agent-health.controller.js';
import { CommandsController } from './commands.controller.js';
import { Entities } from './entities.js';
import { Executor } from './executor.js';
import { Heartbeats } from './heartbeats.js';
import { OperationsController } from './operations.controller.js';
import { Suspects } from './suspects.js';
import { Sweeper } from './sweeper.js';
import { ViewlessController } from './viewless.controller.js';

export function lifecycle(): ServiceDefinition {
  return {
    name: 'lifecycle',
    controllers: [CommandsController, AgentHealthController, OperationsController, ViewlessController],
    providers: [Entities, Executor, Heartbeats, Suspects, Sweeper],
  };
}
