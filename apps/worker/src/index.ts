import { hash } from 'node:crypto';
import type { OnModuleDestroy } from '@nestjs/common';
import { readToolsFile } from '@wakeline/conversations';
import { BoardsFile, DEFAULT_NATS_URL, SkillsFile, WakelineError } from '@wakeline/domain';
import { Worker } from './worker.js';
import type { WorkerOptions } from './options.js';
import { authorization as ownAuthorization, readYaml, tokenFromEnvironment } from '@wakeline/sdk';
import { Host, type ServiceDefinition } from '@wakeline/service';
import { Gauge } from 'prom-client';

export type { WorkerOptions };

/** Hosts a worker. It is a client like any other: it can't read the log, and acts only with its token. */
export function worker(options: WorkerOptions = {}): ServiceDefinition {
  const start = async (host: Host): Promise<OnModuleDestroy> => {
    const { natsUrl, natsAccess, worker: limits, skillsFile, boardsFile, toolsFile } = host.config;
    const skills = { ...options.skills, ...(skillsFile && (await readYaml(SkillsFile, skillsFile)).skills) };
    const boards = boardsFile ? (await readYaml(BoardsFile, boardsFile)).boards : {};
    const tools = toolsFile ? await readToolsFile(toolsFile) : undefined;
    const url = natsUrl ?? (process.env.WAKELINE_URL?.trim() || DEFAULT_NATS_URL);
    const logger = host.logger.child({ service: 'worker' });
    const running = new Worker({ url, nats: natsAccess, logger, ...limits, ...options, skills, boards, tools });
    monitor(host, running);
    return { onModuleDestroy: () => running.stop() };
  };
  return { name: 'worker', offLog: true, providers: [{ provide: Worker, inject: [Host], useFactory: start }] };
}

function monitor({ checks, metrics, pages, config }: Host, running: Worker): void {
  checks.set('worker', () => running.status().unready);
  const gauge = (name: string, help: string, read: () => number): Gauge =>
    new Gauge({
      name: `wakeline_worker_${name}`,
      help,
      registers: [metrics],
      collect() {
        this.set(read());
      },
    });
  gauge('agents', 'Agents that this worker keeps', () => running.status().agents.length);
  gauge('turns', 'Turns that it runs', () => running.status().turns);
  gauge('runs', 'Runs that it runs', () => running.status().runs);
  gauge('unsaved_replies', 'Replies that it could not save', () => running.unsaved().length);

  // It is needed when nothing else answers, so only tokens that this process can check by itself will do.
  pages.set('unsaved', async (authorization = '') => {
    const digest = (text = ''): string => hash('sha256', text.replace(/^Bearer +/i, '').trim());
    const own = Object.values(await ownAuthorization(tokenFromEnvironment))[0];
    const allowed = [own && digest(own), config.adminTokenSha256, config.workerTokenSha256].filter(Boolean);
    if (allowed.length > 0 && !allowed.includes(digest(authorization)))
      throw new WakelineError('unauthenticated', "This needs the worker's own token", { reason: 'invalid_token' });
    return { items: running.unsaved(), next: null };
  });
}
