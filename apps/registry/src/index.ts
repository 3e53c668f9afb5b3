import { DATABASE, type Database } from '@wakeline/projection';
import type { ServiceDefinition } from '@wakeline/service';
import { AgentsController } from './agent/controller.js';
import { StrayQueriesController } from './stray-queries.controller.js';

export function registry(database: Database): ServiceDefinition {
  return {
    name: 'registry',
    controllers: [AgentsController, StrayQueriesController],
    providers: [{ provide: DATABASE, useValue: database }],
  };
}
