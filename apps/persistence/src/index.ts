import { conversation, KINDS, memory, transcript, type Kind } from '@wakeline/domain';
import { JetStreamBlobStore, type BlobStore } from '@wakeline/log';
import { EntityViewRunner, ViewRunner, type AnyKindProjection, type Database } from '@wakeline/projection';
import { hostEntityView, hostView, type ServiceDefinition } from '@wakeline/service';
import { AuditController } from './audit/controller.js';
import { auditProjection } from './audit/projection.js';
import { ContentController } from './conversation/content.controller.js';
import { ConversationsController } from './conversation/controller.js';
import { conversationProjection } from './conversation/projection.js';
import { MemoriesController } from './memory/controller.js';
import { memoryProjection } from './memory/projection.js';
import { StagesController } from './project/controller.js';
import { standardProjection, standardView } from './standard-view.js';
import { TranscriptsController } from './transcript/controller.js';
import { transcriptProjection } from './transcript/projection.js';

const KINDS_WITH_OWN_VIEW: Kind[] = [conversation, memory, transcript];
const KINDS_WITH_STANDARD_VIEW = KINDS.filter(
  (kind) => kind.view?.service === 'persistence' && !KINDS_WITH_OWN_VIEW.includes(kind),
);

/** The projections of this service's kinds. `wakeline verify` runs them to work out what their rows should be. */
export function persistenceViews(blobs: BlobStore): AnyKindProjection[] {
  return [
    conversationProjection(blobs),
    memoryProjection,
    transcriptProjection,
    ...KINDS_WITH_STANDARD_VIEW.map(standardProjection),
  ];
}

/**
 * The persistence service: the audit trail, and the views of conversations, memories, transcripts, and each kind that
 * has the standard view.
 */
export function persistence(database: Database): ServiceDefinition {
  const views = [
    hostView(auditProjection.name, ({ logger }, log) => new ViewRunner(auditProjection, database, log, logger)),
    hostEntityView(
      conversation,
      ({ logger }, log) =>
        new EntityViewRunner(conversation, conversationProjection(new JetStreamBlobStore(log)), database, log, logger),
    ),
    hostEntityView(memory, ({ logger }, log) => new EntityViewRunner(memory, memoryProjection, database, log, logger)),
    hostEntityView(
      transcript,
      ({ logger }, log) => new EntityViewRunner(transcript, transcriptProjection, database, log, logger),
    ),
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
      TranscriptsController,
    ],
    providers: views.flatMap(({ providers }) => providers),
  };
}
