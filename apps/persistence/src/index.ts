import { conversation, feedback, memory, persona, project } from '@wakeline/domain';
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
import { ownedProjection, ownedView, StagesController } from './owned.js';

const OWNED_KINDS = [persona, feedback, project];

/** For `wakeline verify`, which works out what their rows should be. */
export function persistenceViews(blobs: BlobStore): AnyKindProjection[] {
  return [conversations(blobs), memories, ...OWNED_KINDS.map(ownedProjection)];
}

export function persistence(database: Database): ServiceDefinition {
  const views = [
    hostView(audit.name, ({ logger }, log) => new Runner(audit, database, log, logger)),
    hostEntities(
      conversation,
      ({ logger }, log) =>
        new EntityRunner(conversation, conversations(new JetStreamBlobStore(log)), database, log, logger),
    ),
    hostEntities(memory, ({ logger }, log) => new EntityRunner(memory, memories, database, log, logger)),
    ...OWNED_KINDS.map((kind) => ownedView(kind, database)),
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
