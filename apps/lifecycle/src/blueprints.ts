import { Controller, Inject, Injectable } from '@nestjs/common';
import { blueprint, eventType, notFound, readChange, run } from '@wakeline/domain';
import type {
  BlueprintRecord,
  BlueprintVersion,
  RunChange,
  RunFacts,
  RunRecord,
  Source,
  Start,
} from '@wakeline/domain';
import { Log, logSubject, parseEntry } from '@wakeline/log';
import { OnQuery, type CallOf } from '@wakeline/service';
import { Entities } from './entities.js';

/** Reads what a run starts from: a version of a blueprint, and perhaps an earlier run. No state is large enough to hold them. */
@Injectable()
export class Blueprints {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Entities) private readonly entities: Entities,
  ) {}

  async basis({ blueprint: named, version: wanted, from }: Start): Promise<RunFacts['basis']> {
    const source = from === undefined ? undefined : await this.source(from);
    const id = named ?? source?.started.blueprint.id;
    if (source && !named && !wanted)
      return { id, source, version: { ...source.started.blueprint, definition: source.started.definition } };
    return { id, source, version: id === undefined ? undefined : await this.version(id, wanted) };
  }

  async version(id: string, wanted: number | undefined): Promise<BlueprintVersion | undefined> {
    const entity = await this.entities.load(blueprint, id);
    if (!entity) return undefined;
    const { current, versions } = entity.state as BlueprintRecord;
    if (wanted === undefined || wanted === current.version) return current;
    if (wanted > versions) return undefined;
    for await (const entries of this.log.readRange(0, entity.head.position, logSubject(blueprint.name, id))) {
      for (const { type, data } of entries.flatMap((entry) => parseEntry(entry)?.event ?? []))
        if (type === eventType(blueprint.name, 'published') && data.version === wanted) return data as BlueprintVersion;
    }
    return undefined;
  }

  private async source(id: string): Promise<Source | undefined> {
    const record = (await this.entities.load(run, id))?.state as RunRecord | undefined;
    let started: Source['started'] | undefined;
    for await (const entry of record ? this.log.walk(logSubject(run.name, id), 0) : []) {
      const event = parseEntry(entry)?.event;
      const { name, data } = (event && readChange(run.name, event)) as RunChange;
      if (name === 'initialized') started = data;
      if (record && started && name === 'planned') return { run: record, started, planned: data };
    }
    return record && started && { run: record, started, planned: undefined };
  }
}

@Controller()
export class BlueprintsController {
  constructor(
    @Inject(Blueprints) private readonly blueprints: Blueprints,
    @Inject(Entities) private readonly entities: Entities,
  ) {}

  @OnQuery(blueprint.name, 'definition')
  async definition({ input }: CallOf<typeof blueprint.queries.definition>): Promise<object> {
    await this.entities.read(blueprint, input);
    const found = await this.blueprints.version(input.id, input.version);
    if (!found) throw notFound('version', `${input.version} of the blueprint ${input.id}`);
    return { version: found.version, hash: found.hash, definition: JSON.parse(found.definition) as unknown };
  }
}
