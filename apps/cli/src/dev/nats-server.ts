import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, WakelineError } from '@wakeline/domain';
import { describeExit, Program } from '@wakeline/process';
import { DiskWatch } from './disk-watch.js';
import type { NatsBinary } from './nats-binary.js';

const GRACE_MS = 10_000;
const RESTART_MS = 1000;
const LOOK_MS = 1000;

/** A nats-server as our child, with its store in `<data>/log`. It is started again if it dies, or when a full disk has room again. */
export class NatsServer {
  private program: Program | undefined;
  private stopping = false;

  constructor(
    private readonly binary: NatsBinary,
    private readonly dataDir: string,
    private readonly ports: { client: number; monitor: number },
    private readonly warn: (message: string) => void,
  ) {}

  get url(): string {
    return `nats://127.0.0.1:${this.ports.client}`;
  }

  /** Only there does it tell its sync setting and its disk, which `wakeline doctor` reports. */
  get monitorUrl(): string {
    return `http://127.0.0.1:${this.ports.monitor}`;
  }

  async start(): Promise<void> {
    // The store's path is relative, so that no character in the folder's name can upset the file's syntax.
    const jetstream = { store_dir: 'log', sync_interval: 'always' };
    await writeFile(
      join(this.dataDir, 'nats.conf'),
      JSON.stringify(
        { listen: `127.0.0.1:${this.ports.client}`, http: `127.0.0.1:${this.ports.monitor}`, jetstream },
        null,
        2,
      ),
    );
    await this.launch();
    void this.keepUp();
  }

  async stop(): Promise<void> {
    this.stopping = true;
    await this.program?.stop(GRACE_MS, 'SIGINT');
  }

  private async launch(): Promise<void> {
    const disk = await DiskWatch.begin(this.dataDir);
    let ready = (): void => undefined;
    const started = new Promise<void>((resolve) => (ready = resolve));
    const onStderr = (chunk: Buffer): void => {
      if (chunk.includes('Server is ready')) ready();
      for (const line of chunk.toString().match(/\[(ERR|FTL)\].*/g) ?? [])
        if (!disk.read(line)) this.warn(`nats-server: ${line}`);
    };
    this.program = await Program.start([this.binary.path, '-c', 'nats.conf'], {
      cwd: this.dataDir,
      onStderr,
    });
    const exit = await Promise.race([started, this.program.exited]);
    if (exit) {
      const stderr = exit.stderr.split('\n').at(-1) ?? '';
      throw new WakelineError('unavailable', `nats-server did not start: ${describeExit({ ...exit, stderr })}`);
    }
    this.restartWhenThereIsRoom(this.program, disk).catch((error: unknown) => this.warn(messageOf(error)));
  }

  private async restartWhenThereIsRoom(program: Program, disk: DiskWatch): Promise<void> {
    while (program === this.program && !this.stopping) {
      if (await disk.needsRestart()) {
        this.warn('the disk has room again, so nats-server is restarted');
        await program.stop(GRACE_MS, 'SIGINT');
        return;
      }
      await sleep(LOOK_MS, undefined, { ref: false });
    }
  }

  private async keepUp(): Promise<void> {
    while (this.program) {
      const exit = await this.program.exited;
      if (!this.stopping) this.warn(`nats-server ended (${describeExit({ ...exit, stderr: '' })}); starting it again`);
      await sleep(RESTART_MS);
      if (this.stopping) return;
      await this.launch().catch((error: unknown) => this.warn(messageOf(error)));
    }
  }
}
