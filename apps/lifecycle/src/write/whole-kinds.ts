import type { Kind } from '@wakeline/domain';
import { entityOf, logSubject, type EventStore } from '@wakeline/log';
import type { Entities } from './entities.js';

/** The states of all entities of a kind, by id, as they were at the kind's event at `position` or later. */
interface KindSnapshot {
  position: number;
  states: Map<string, unknown>;
}

/**
 * Loads all entities of a kind. While the kind has no new event that takes one read, however many entities it has.
 * It throws if any of them can't be read, since a caller that needs them all must not decide on only some.
 */
export class WholeKinds {
  private snapshots = new Map<string, KindSnapshot>();

  constructor(
    private readonly events: EventStore,
    private readonly entities: Entities,
  ) {
    events.on('log-may-be-replaced', () => {
      this.snapshots = new Map();
    });
  }

  async load(kind: Kind): Promise<unknown[]> {
    const { snapshots } = this;
    const last = await this.events.last(logSubject(kind.name, '*'));
    if (!last) return [];

    const known = snapshots.get(kind.name);
    if (known && known.position >= last.position) return [...known.states.values()];

    const states = new Map(known?.states);
    const ids = known
      ? await this.readIdsChanged(kind, known.position, last.position)
      : await this.events.idsOf(kind.name);
    const entities = await Promise.all(ids.map((id) => this.entities.load(kind, id)));
    for (const [index, id] of ids.entries()) {
      const entity = entities[index];
      if (entity) states.set(id, entity.state);
    }
    snapshots.set(kind.name, { position: last.position, states });
    return [...states.values()];
  }

  private async readIdsChanged(kind: Kind, after: number, until: number): Promise<string[]> {
    const ids = new Set<string>();
    for await (const { subject } of this.events.walk(logSubject(kind.name, '*'), after, until)) {
      const entity = entityOf(subject);
      if (entity) ids.add(entity.id);
    }
    return [...ids];
  }
}
