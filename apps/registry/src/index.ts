import { Runner, type Database } from '@wakeline/projection';
import { hostView, type ServiceDefinition } from '@wakeline/service';
import { AgentsController } from './agent/controller.js';
import { agents } from './agent/projection.js';
import { StrayQueriesController } from './stray-queries.controller.js';

export function registry(database: Database): ServiceDefinition {
  const { controllers, providers } = hostView(
    agents.name,
    ({ logger }, log) => new Runner(agents, database, log, logger),
  );
  return { name: 'registry', controllers: [...controllers, AgentsController, StrayQueriesController], providers };
}
