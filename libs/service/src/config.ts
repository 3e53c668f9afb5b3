import { validate } from '@wakeline/domain';
import { z } from 'zod';

function whole(min: number, max: number): z.ZodType<number> {
  const message = `must be a whole number from ${min} to ${max}`;
  return z
    .string()
    .trim()
    .regex(/^\d+$/, message)
    .transform(Number)
    .pipe(z.number().min(min, message).max(max, message));
}

export const Port = whole(0, 65_535);

const Environment = z.object({
  WAKELINE_NATS_URL: z.string().trim().optional(),
  WAKELINE_DATABASE_URL: z
    .string()
    .trim()
    .regex(/^postgres(ql)?:\/\//, 'must start with postgres://')
    .optional(),
  WAKELINE_NATS_MONITOR_URL: z.url({ protocol: /^https?$/, error: 'must look like http://127.0.0.1:8222' }).optional(),
  WAKELINE_AWAIT_RESTORE: z.stringbool({ error: 'must be true or false' }).default(false),
  WAKELINE_HOST: z.string().trim().default('127.0.0.1'),
  WAKELINE_PORT: Port.default(7420),
  WAKELINE_LOG_REPLICAS: whole(1, 5).default(1),
  WAKELINE_DRAIN_MS: whole(0, 60_000).default(2000),
  WAKELINE_LOG_LEVEL: z.enum(['debug', 'info', 'warn', 'error', 'silent']).optional(),
});

export interface Config {
  natsUrl: string | undefined;
  databaseUrl: string | undefined;
  natsMonitorUrl: string | undefined;
  /** Serve nothing until the log has been restored. */
  awaitRestore: boolean;
  host: string;
  port: number;
  /** How many NATS nodes keep the log, when it is first made. */
  replicas: number;
  /** How long a stopping service goes on serving after its readiness has failed. */
  drainMs: number;
  logLevel: string | undefined;
}

/** A variable that is set but empty counts as unset, as manifests often leave them. */
export function readConfig(env: NodeJS.ProcessEnv): Config {
  const set = validate(Environment, Object.fromEntries(Object.entries(env).filter(([, value]) => value?.trim())));
  return {
    natsUrl: set.WAKELINE_NATS_URL,
    databaseUrl: set.WAKELINE_DATABASE_URL,
    natsMonitorUrl: set.WAKELINE_NATS_MONITOR_URL,
    awaitRestore: set.WAKELINE_AWAIT_RESTORE,
    host: set.WAKELINE_HOST,
    port: set.WAKELINE_PORT,
    replicas: set.WAKELINE_LOG_REPLICAS,
    drainMs: set.WAKELINE_DRAIN_MS,
    logLevel: set.WAKELINE_LOG_LEVEL,
  };
}
