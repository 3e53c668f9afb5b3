import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, WakelineError } from '@wakeline/domain';
import { describeExit, Program } from '@wakeline/process';
import pRetry from 'p-retry';
import { printNote } from '../output.js';
import { DiskWatch } from './disk-watch.js';
import { findOrDownloadNats, type NatsBinary } from './nats-binary.js';
import { ensureFreePort } from './ports.js';

const STOP_GRACE_MS = 10_000;
const RESTART_DELAY_MS = 1000;
const DISK_CHECK_INTERVAL_MS = 1000;
const CONFIG_FILE = 'nats.conf';
/** Matches each error and each fatal error in the server's output. */
const ERROR_LINES = /\[(ERR|FTL)\].*/g;

/** Finds or downloads nats-server, and starts it for `wakeline dev`. The port 0 picks a free port. */
export async function startNatsServer(dataDir: string, port: number): Promise<NatsServer> {
  const binary = await findOrDownloadNats(printNote);

  async function tryToStart(): Promise<NatsServer> {
    const client = await ensureFreePort(port, '--nats-port');
    const monitor = await ensureFreePort(0, 'monitoring');
    const server = new NatsServer(binary, dataDir, { client, monitor });
    await server.start();
    return server;
  }

  // Another program can take a port between the check that it is free and the server's start.
  const lostRaceForPort = ({ error }: { error: Error }): boolean => /bind: address/.test(error.message);
  return pRetry(tryToStart, { retries: 3, minTimeout: 0, shouldRetry: lostRaceForPort });
}

/**
 * A nats-server that runs as a child process, and stores Wakeline's log in `<dataDir>/log`. It is restarted if it dies,
 * and when a full disk has room again.
 */
export class NatsServer {
  private program: Program | undefined;
  private isStopping = false;

  constructor(
    private readonly binary: NatsBinary,
    private readonly dataDir: string,
    private readonly ports: { client: number; monitor: number },
  ) {}

  get url(): string {
    return `nats://127.0.0.1:${this.ports.client}`;
  }

  /** Only the monitoring endpoint gives the server's sync setting and disk use, which `wakeline doctor` reports. */
  get monitorUrl(): string {
    return `http://127.0.0.1:${this.ports.monitor}`;
  }

  async start(): Promise<void> {
    const config = {
      listen: `127.0.0.1:${this.ports.client}`,
      http: `127.0.0.1:${this.ports.monitor}`,
      // The store's path is relative, so that no character in the data folder's name can break the file's syntax.
      jetstream: { store_dir: 'log', sync_interval: 'always' },
    };
    await writeFile(join(this.dataDir, CONFIG_FILE), JSON.stringify(config, null, 2));
    await this.launch();
    void this.relaunchAfterEachExit();
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    await this.program?.stop(STOP_GRACE_MS, 'SIGINT');
  }

  /** Spawns the server, and resolves once it is ready. */
  private async launch(): Promise<void> {
    const diskWatch = await DiskWatch.create(this.dataDir);
    let resolveReady = (): void => undefined;
    const ready = new Promise<void>((resolve) => {
      resolveReady = resolve;
    });

    function onStderr(chunk: Buffer): void {
      if (chunk.includes('Server is ready')) resolveReady();
      for (const line of chunk.toString().match(ERROR_LINES) ?? []) {
        const { isAboutFullDisk } = diskWatch.recordErrorLine(line);
        // The lifecycle service reports a full disk in its own words.
        if (!isAboutFullDisk) printNote(`nats-server: ${line}`);
      }
    }

    this.program = await Program.start([this.binary.path, '-c', CONFIG_FILE], { cwd: this.dataDir, onStderr });
    const earlyExit = await Promise.race([ready, this.program.exited]);
    if (earlyExit) {
      const lastLine = earlyExit.stderr.split('\n').at(-1) ?? '';
      const cause = describeExit({ ...earlyExit, stderr: lastLine });
      throw new WakelineError('unavailable', `nats-server did not start: ${cause}`);
    }
    this.stopWhenDiskHasRoomAgain(this.program, diskWatch).catch(printError);
  }

  /** Stopping the server is enough to restart it, because `relaunchAfterEachExit` then starts it again. */
  private async stopWhenDiskHasRoomAgain(program: Program, diskWatch: DiskWatch): Promise<void> {
    while (program === this.program && !this.isStopping) {
      if (await diskWatch.needsRestart()) {
        printNote('the disk has room again, so nats-server is restarted');
        await program.stop(STOP_GRACE_MS, 'SIGINT');
        return;
      }
      await sleep(DISK_CHECK_INTERVAL_MS, undefined, { ref: false });
    }
  }

  private async relaunchAfterEachExit(): Promise<void> {
    while (this.program) {
      const exit = await this.program.exited;
      if (!this.isStopping) {
        printNote(`nats-server ended (${describeExit({ ...exit, stderr: '' })}); starting it again`);
      }
      await sleep(RESTART_DELAY_MS);
      if (this.isStopping) return;
      await this.launch().catch(printError);
    }
  }
}

function printError(error: unknown): void {
  printNote(messageOf(error));
}
