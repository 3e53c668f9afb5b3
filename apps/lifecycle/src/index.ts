import type { ServiceDefinition } from '@wakeline/service';
import { AgentHealthController } from './agent-health.controller.js';
import { CommandsController } from './commands.controller.js';
import { Entities } from './entities.js';
import { Executor } from './executor.js';
import { Heartbeats } from './heartbeats.js';
import { Sweeper } from './sweeper.js';

export function lifecycle(): ServiceDefinition {
  return {
    name: 'lifecycle',
    controllers: [CommandsController, AgentHealthController],
    providers: [Entities, Executor, Heartbeats, Sweeper],
  };
}
