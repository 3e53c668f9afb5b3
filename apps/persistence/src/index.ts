import { conversation, KINDS, memory, type Kind } from '@wakeline/domain';
import { JetStreamBlobStore, type BlobStore } from '@wakeline/log';
import { EntityRunner, Runner, type AnyKindProjection, type Database } from '@wakeline/projection';
import { hostEntities, hostView, type ServiceDefinition } from '@wakeline/service';
import { AuditController } from './audit/controller.js';
import { audit } from './audit/projection.js';
import { ContentController } from './conversation/content.controller.js';
import { ConversationsController } from './conversation/controller.js';
import { conversations } from './conversation/projection.js';
import { MemoriesController } from './memory/controller.js';
import { memories } from './memory/projection.js';
import { StagesController } from './project/controller.js';
import { standardProjection, standardView } from './standard-view.js';

const KINDS_WITH_OWN_VIEW: Kind[] = [conversation, memory];
const KINDS_WITH_STANDARD_VIEW = KINDS.filter(
  (kind) => kind.view?.service === 'persistence' && !KINDS_WITH_OWN_VIEW.includes(kind),
);

/** The projections of this service's kinds. `wakeline verify` runs them to work out what their rows should be. */
export function persistenceViews(blobs: BlobStore): AnyKindProjection[] {
  return [conversations(blobs), memories, ...KINDS_WITH_STANDARD_VIEW.map(standardProjection)];
}

/**
 * The persistence service: the audit trail, and the views of conversations, memories, and each kind that has the
 * standard view.
 */
export function persistence(database: Database): ServiceDefinition {
  const views = [
    hostView(audit.name, ({ logger }, log) => new Runner(audit, database, log, logger)),
    hostEntities(
      conversation,
      ({ logger }, log) =>
        new EntityRunner(conversation, conversations(new JetStreamBlobStore(log)), database, log, logger),
    ),
    hostEntities(memory, ({ logger }, log) => new EntityRunner(memory, memories, database, log, logger)),
    ...KINDS_WITH_STANDARD_VIEW.map((kind) => standardView(kind, database)),
  ];
  return {
    name: 'persistence',
    controllers: [
      ...views.flatMap(({ controllers }) => controllers),
      AuditController,
      ConversationsController,
      ContentController,
      MemoriesController,
      StagesController,
    ],
    providers: views.flatMap(({ providers }) => providers),
  };
}
