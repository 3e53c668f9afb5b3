import { agent, board, run } from '@wakeline/domain';
import { EntityRunner, type AnyKindProjection, type Database } from '@wakeline/projection';
import { hostEntities, type ServiceDefinition } from '@wakeline/service';
import { AgentsController } from './agent/controller.js';
import { agents } from './agent/projection.js';
import { BoardsController } from './board/controller.js';
import { boards } from './board/projection.js';
import { BoardSummaries } from './board/summaries.js';
import { RunsController } from './run/controller.js';
import { runs } from './run/projection.js';
import { StrayQueriesController } from './stray-queries.controller.js';

/** The projections of this service's kinds. `wakeline verify` runs them to work out what their rows should be. */
export const REGISTRY_VIEWS: AnyKindProjection[] = [agents, runs, boards];

/** The registry service, which keeps the views of agents, runs and boards. */
export function registry(database: Database): ServiceDefinition {
  const views = [
    hostEntities(agent, ({ logger }, log) => new EntityRunner(agent, agents, database, log, logger)),
    hostEntities(run, ({ logger }, log) => new EntityRunner(run, runs, database, log, logger)),
    hostEntities(board, ({ logger }, log) => new EntityRunner(board, boards, database, log, logger), BoardSummaries),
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
