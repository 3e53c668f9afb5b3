import { Controller, Get, Headers, Inject, NotFoundException, Param, Res } from '@nestjs/common';
import { HealthCheckService, type HealthIndicatorResult } from '@nestjs/terminus';
import type { FastifyReply } from 'fastify';
import { Host } from './host.js';

@Controller()
export class HealthController {
  constructor(
    @Inject(HealthCheckService) private readonly health: HealthCheckService,
    @Inject(Host) private readonly host: Host,
  ) {}

  /** It depends on nothing else: a restart would not bring NATS or Postgres back. */
  @Get('health/live')
  live(): Promise<unknown> {
    return this.health.check([]);
  }

  @Get('health/ready')
  ready(): Promise<unknown> {
    return this.health.check(
      [...this.host.checks].map(([name, check]) => (): HealthIndicatorResult => {
        const message = check();
        return { [name]: message === undefined ? { status: 'up' } : { status: 'down', message } };
      }),
    );
  }

  @Get('worker/:name')
  page(@Param('name') name: string, @Headers('authorization') authorization?: string): Promise<object> {
    const page = this.host.pages.get(name);
    if (!page) throw new NotFoundException();
    return page(authorization);
  }

  @Get('metrics')
  async metrics(@Res() reply: FastifyReply): Promise<void> {
    await reply.type(this.host.metrics.contentType).send(await this.host.metrics.metrics());
  }
}
