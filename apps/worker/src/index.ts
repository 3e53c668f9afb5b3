import type { OnModuleDestroy } from '@nestjs/common';
import { readToolsFile } from '@wakeline/conversations';
import { BoardsFile, DEFAULT_NATS_URL, SkillsFile } from '@wakeline/domain';
import { readYaml } from '@wakeline/sdk';
import { Host, type ServiceDefinition } from '@wakeline/service';
import { registerMonitoring } from './monitoring.js';
import type { WorkerOptions } from './options.js';
import { Worker } from './worker.js';

export type { WorkerOptions };

/**
 * Defines the service that `wakeline serve worker` and `wakeline dev` run: a `Worker` that takes its options from the
 * service's settings, with health checks and metrics. A worker is a client like any other. It can't read the log, and
 * can do only what its token allows.
 */
export function worker(options: WorkerOptions = {}): ServiceDefinition {
  const useFactory = (host: Host): Promise<OnModuleDestroy> => startWorker(host, options);
  return { name: 'worker', offLog: true, providers: [{ provide: Worker, inject: [Host], useFactory }] };
}

async function startWorker(host: Host, options: WorkerOptions): Promise<OnModuleDestroy> {
  const { natsUrl, natsAccess, worker: limits, skillsFile, boardsFile, toolsFile } = host.config;
  const skillsInFile = skillsFile ? (await readYaml(SkillsFile, skillsFile)).skills : {};
  const boards = boardsFile ? (await readYaml(BoardsFile, boardsFile)).boards : {};
  const tools = toolsFile ? await readToolsFile(toolsFile) : undefined;

  const runningWorker = new Worker({
    url: natsUrl ?? (process.env.WAKELINE_URL?.trim() || DEFAULT_NATS_URL),
    nats: natsAccess,
    logger: host.logger.child({ service: 'worker' }),
    ...limits,
    ...options,
    skills: { ...options.skills, ...skillsInFile },
    boards,
    tools,
  });
  registerMonitoring(host, runningWorker);
  return { onModuleDestroy: () => runningWorker.stop() };
}
