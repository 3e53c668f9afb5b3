import { Runner, type Database } from '@wakeline/projection';
import { hostView, type ServiceDefinition } from '@wakeline/service';
import { AgentsController } from './agent/controller.js';
import { agents } from './agent/projection.js';
import { BoardsController } from './board/controller.js';
import { boards } from './board/projection.js';
import { RunsController } from './run/controller.js';
import { runs } from './run/projection.js';
import { StrayQueriesController } from './stray-queries.controller.js';

export function registry(database: Database): ServiceDefinition {
  const views = [
    hostView(agents.name, ({ logger }, log) => new Runner(agents, database, log, logger)),
    hostView(runs.name, ({ logger }, log) => new Runner(runs, database, log, logger)),
    hostView(boards.name, ({ logger }, log) => new Runner(boards, database, log, logger)),
  ];
  return {
    name: 'registry',
    controllers: [
      ...views.flatMap(({ controllers }) => controllers),
      AgentsController,
      RunsController,
      BoardsController,
      StrayQueriesController,
    ],
    providers: views.flatMap(({ providers }) => providers),
  };
}
