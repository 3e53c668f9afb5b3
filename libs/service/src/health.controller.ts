import { Controller, Get, Headers, Inject, NotFoundException, Param, Res } from '@nestjs/common';
import { HealthCheckService, type HealthIndicatorResult } from '@nestjs/terminus';
import type { FastifyReply } from 'fastify';
import { Host } from './host.js';

/** The HTTP routes that every service has: its probes, its metrics, and a worker's status pages. */
@Controller()
export class HealthController {
  constructor(
    @Inject(HealthCheckService) private readonly health: HealthCheckService,
    @Inject(Host) private readonly host: Host,
  ) {}

  /** Liveness checks no dependency, because a restart of this process would not bring NATS or Postgres back. */
  @Get('health/live')
  live(): Promise<unknown> {
    return this.health.check([]);
  }

  @Get('health/ready')
  ready(): Promise<unknown> {
    const indicators = [...this.host.readinessChecks].map(([name, check]) => (): HealthIndicatorResult => {
      const message = check();
      return { [name]: message === undefined ? { status: 'up' } : { status: 'down', message } };
    });
    return this.health.check(indicators);
  }

  @Get('worker/:name')
  page(@Param('name') name: string, @Headers('authorization') authorization?: string): Promise<object> {
    const page = this.host.pages.get(name);
    if (!page) throw new NotFoundException();
    return page(authorization);
  }

  @Get('metrics')
  async metrics(@Res() reply: FastifyReply): Promise<void> {
    const registry = this.host.metrics;
    const text = await registry.metrics();
    await reply.type(registry.contentType).send(text);
  }
}
