import { agent, board, call, run, schedule } from '@wakeline/domain';
import { EntityViewRunner, type AnyKindProjection, type Database } from '@wakeline/projection';
import { hostEntityView, type ServiceDefinition } from '@wakeline/service';
import { AgentsController } from './agent/controller.js';
import { agentProjection } from './agent/projection.js';
import { BoardsController } from './board/controller.js';
import { boardProjection } from './board/projection.js';
import { BoardSummaries } from './board/summaries.js';
import { CallsController } from './call/controller.js';
import { callProjection } from './call/projection.js';
import { RunsController } from './run/controller.js';
import { runProjection } from './run/projection.js';
import { SchedulesController } from './schedule/controller.js';
import { scheduleProjection } from './schedule/projection.js';
import { ScheduleSummaries } from './schedule/summaries.js';
import { UnansweredQueriesController } from './unanswered-queries.controller.js';

/** The projections of this service's kinds. `wakeline verify` runs them to work out what their rows should be. */
export const REGISTRY_VIEWS: AnyKindProjection[] = [
  agentProjection,
  runProjection,
  scheduleProjection,
  boardProjection,
  callProjection,
];

/** The registry service, which keeps the views of agents, runs, schedules, boards and calls. */
export function registry(database: Database): ServiceDefinition {
  const views = [
    hostEntityView(agent, ({ logger }, log) => new EntityViewRunner(agent, agentProjection, database, log, logger)),
    hostEntityView(run, ({ logger }, log) => new EntityViewRunner(run, runProjection, database, log, logger)),
    hostEntityView(
      schedule,
      ({ logger }, log) => new EntityViewRunner(schedule, scheduleProjection, database, log, logger),
      ScheduleSummaries,
    ),
    hostEntityView(
      board,
      ({ logger }, log) => new EntityViewRunner(board, boardProjection, database, log, logger),
      BoardSummaries,
    ),
    hostEntityView(call, ({ logger }, log) => new EntityViewRunner(call, callProjection, database, log, logger)),
  ];
  return {
    name: 'registry',
    controllers: [
      ...views.flatMap(({ controllers }) => controllers),
      AgentsController,
      RunsController,
      SchedulesController,
      BoardsController,
      CallsController,
      UnansweredQueriesController,
    ],
    providers: views.flatMap(({ providers }) => providers),
  };
}
