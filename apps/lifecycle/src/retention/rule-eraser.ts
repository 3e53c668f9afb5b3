import assert from 'node:assert/strict';
import { canonicalJson, catchRefusal, findCommand, finishedMsOf, ignoreUnreadableEntity } from '@wakeline/domain';
import { isDeleted, refuse, type DomainReader, type Kind, type RetentionTerms } from '@wakeline/domain';
import type { Entity } from '@wakeline/log';
import type { Eraser, Tombstone } from '../effects/eraser.js';
import type { Environment } from '../environment.js';
import type { Entities } from '../write/entities.js';
import { readFacts } from '../write/facts.js';
import { PendingCommand } from '../write/pending-command.js';
import { RETENTION_ORIGIN, type CommandRequest } from '../write/request.js';
import type { Writer } from '../write/writer.js';
import { archiveEntities } from './archive-entities.js';

interface Dependencies {
  entities: Entities;
  reader: DomainReader;
  writer: Writer;
  eraser: Eraser;
}

type Candidate = Entity & { id: string };

/** Erases one batch of finished entities for a retention rule: it archives them, deletes them and has them erased. */
export class RuleEraser {
  constructor(
    private readonly environment: Environment,
    private readonly dependencies: Dependencies,
  ) {}

  /** The ids come from a view, which may lag. So each entity is checked against the log, and may be left alone. */
  async erase(kind: Kind, rule: RetentionTerms, ids: readonly string[], untilMs: number): Promise<void> {
    const { eraser } = this.dependencies;
    const finished = await this.loadFinished(kind, ids, untilMs);
    const deletable = rule.archive ? await this.archive(kind, finished) : finished;

    const results = await Promise.all(deletable.map((candidate) => this.delete(kind, candidate)));
    const tombstones = results.filter((tombstone) => tombstone !== undefined);
    if (tombstones.length === 0) return;
    this.environment.telemetry.countErasedByRule(kind.name, tombstones.length);

    await eraser.eraseBatch(kind, tombstones, rule);
  }

  private async loadFinished(kind: Kind, ids: readonly string[], untilMs: number): Promise<Candidate[]> {
    const { entities } = this.dependencies;
    const isOldEnough = (entity?: Entity): entity is Entity =>
      entity !== undefined && (finishedMsOf(kind, entity.state) ?? Infinity) <= untilMs;

    const loads = ids.map(async (id) => {
      // A cached entity that agrees with the view will do, because the delete is refused unless the log agrees too.
      const cached = entities.cached(kind, id);
      const entity = isOldEnough(cached) ? cached : await entities.load(kind, id).catch(ignoreUnreadableEntity);
      return isOldEnough(entity) ? [{ ...entity, id }] : [];
    });
    return (await Promise.all(loads)).flat();
  }

  /** Returns the candidates that are now in the archive. */
  private async archive(kind: Kind, candidates: Candidate[]): Promise<Candidate[]> {
    const { archive, storage } = this.environment;
    if (!archive) throw new Error('the rule must archive, and WAKELINE_ARCHIVE_DIR is not set');

    // An entity that refuses its delete would otherwise be copied again at each try.
    const verdicts = await Promise.all(candidates.map((candidate) => this.wouldDelete(kind, candidate)));
    const wanted = candidates.filter((_, index) => verdicts[index]);
    const archivedIds = await archiveEntities(archive, storage, kind, wanted);
    for (const { id } of wanted) {
      if (!archivedIds.has(id)) await this.warnUnlessDeleted(kind, id);
    }
    return wanted.filter(({ id }) => archivedIds.has(id));
  }

  /** Events are also missing if another replica has just archived and erased the entity, which is no fault. */
  private async warnUnlessDeleted(kind: Kind, id: string): Promise<void> {
    const entity = await this.dependencies.entities.load(kind, id).catch(ignoreUnreadableEntity);
    if (entity && isDeleted(kind, entity.state)) return;
    this.environment.logger.warn({ kind: kind.name, id }, "an entity can't be archived whole, so it is kept");
  }

  private async wouldDelete(kind: Kind, candidate: Candidate): Promise<boolean> {
    const pending = new PendingCommand(deleteRequestOf(kind, candidate));
    const facts = await readFacts(pending, candidate.state, this.dependencies.reader);
    return pending.decide(candidate.state, facts).decision.outcome === 'emit';
  }

  /** It returns nothing if the delete is refused, as when another replica has been quicker. */
  private async delete(kind: Kind, candidate: Candidate): Promise<Tombstone | undefined> {
    try {
      const { position, revision } = await this.dependencies.writer.execute(deleteRequestOf(kind, candidate));
      return { id: candidate.id, position, revision };
    } catch (error) {
      catchRefusal(error);
      return undefined;
    }
  }
}

/** The kind's own command that deletes, on the condition that the entity is as it was checked and archived. */
function deleteRequestOf(kind: Kind, { id, state: checked }: Candidate): CommandRequest {
  const verb = kind.erasure?.retention?.verb;
  assert(verb, `A ${kind.name} can have no retention rule`);
  const ownCommand = findCommand(kind, verb);
  const command: CommandRequest['command'] = {
    facts: ownCommand.facts,
    decide(state, input, context) {
      const isUnchanged = state === checked || canonicalJson(state) === canonicalJson(checked);
      return isUnchanged ? ownCommand.decide(state, input, context) : refuse('changed', `${id} has changed`);
    },
  };
  return { kind, id, verb, command, input: {}, origin: RETENTION_ORIGIN };
}
