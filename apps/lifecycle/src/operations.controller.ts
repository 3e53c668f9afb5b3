import { Controller, Inject } from '@nestjs/common';
import { board, messageOf, system, SYSTEM_ID, VIEWS, viewSubject } from '@wakeline/domain';
import type { BoardRecord, findings, identity, SystemSummary, viewQueries, ViewStatus } from '@wakeline/domain';
import { STREAM } from '@wakeline/log';
import { askJson, Connection, Host, OnQuery, type CallOf } from '@wakeline/service';
import { diagnose, type Varz } from './doctor.js';
import { Entities } from './entities.js';

const MONITOR_MS = 3000;
const MAX_BOARDS = 200;

/** What is asked about the installation itself. It works when a view or its service is down. */
@Controller()
export class OperationsController {
  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Entities) private readonly entities: Entities,
  ) {}

  @OnQuery('caller', 'get')
  identity({ caller: { authid, role, expiresMs } }: CallOf<typeof identity>): object {
    return { name: authid, role, expiresAt: expiresMs ? new Date(expiresMs).toISOString() : null };
  }

  @OnQuery('view', 'get')
  async status({ input }: CallOf<typeof viewQueries.get>): Promise<ViewStatus> {
    await this.entities.checkPosition(input.minPosition);
    return this.askView(input.id, 'get');
  }

  @OnQuery('view', 'rebuild')
  async rebuild({ input }: CallOf<typeof viewQueries.rebuild>): Promise<ViewStatus> {
    await this.entities.checkPosition(input.minPosition);
    return this.askView(input.id, 'rebuild');
  }

  @OnQuery('finding', 'list')
  async findings({ input }: CallOf<typeof findings>): Promise<object> {
    await this.entities.checkPosition(input.minPosition);
    const { log, nats } = this.connection;
    const [stream, varz, own, views] = await Promise.all([
      log.manager.streams.info(STREAM),
      this.readVarz(),
      this.entities.load(system, SYSTEM_ID).catch(() => undefined),
      Promise.all(
        VIEWS.map(async ({ name }): Promise<[string, ViewStatus | string]> => [
          name,
          await this.askView(name, 'get').catch(messageOf),
        ]),
      ),
    ]);
    const workersHeld = (own?.state as SystemSummary | undefined)?.workersHeld ?? false;
    const [version, open] = [nats.info?.version ?? '', this.host.config.access === 'open'];
    return {
      items: diagnose({ version, stream, varz, workersHeld, open, views, denied: await this.denied() }),
      next: null,
    };
  }

  private async denied(): Promise<[string, string][]> {
    const ids = (await this.connection.log.idsOf(board.name)).slice(0, MAX_BOARDS);
    const loaded = await Promise.all(ids.map((id) => this.entities.load(board, id).catch(() => undefined)));
    return loaded.flatMap((entity) => {
      const { id = '', notices = [] } = (entity?.state ?? {}) as Partial<BoardRecord>;
      return notices.filter(({ kind }) => kind === 'permission').map(({ message }): [string, string] => [id, message]);
    });
  }

  private askView(name: string, verb: 'get' | 'rebuild'): Promise<ViewStatus> {
    const service = VIEWS.find((view) => view.name === name)?.service ?? name;
    return askJson(this.connection.nats, service, viewSubject(name, verb));
  }

  private async readVarz(): Promise<Varz | undefined> {
    const { natsMonitorUrl } = this.host.config;
    if (!natsMonitorUrl) return undefined;
    const response = fetch(new URL('/varz', natsMonitorUrl), { signal: AbortSignal.timeout(MONITOR_MS) });
    return response.then((answer) => answer.json() as Promise<Varz>).catch(() => undefined);
  }
}
