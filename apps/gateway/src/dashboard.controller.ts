import { fileURLToPath } from 'node:url';
import { Controller, Get, Head, Header, Inject, Res, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { Host } from '@wakeline/service';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { signInIssuers, type SignInIssuer } from './sign-in.js';

/** The build puts the dashboard beside the bundle, with a gzipped copy of each file. */
const FOLDER = fileURLToPath(new URL('dashboard/', import.meta.url));

/** The page may reach no other origin than those of the issuers that it signs in with. */
function policyFor(issuers: SignInIssuer[]): string {
  const sources = new Set(["'self'", ...issuers.flatMap(({ origins }) => origins)]);
  return [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    `connect-src ${[...sources].join(' ')}`,
    "img-src 'self' data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join('; ');
}

/** The dashboard's files. They hold no data, so they need no token. */
@Controller()
export class DashboardController implements OnModuleInit {
  private readonly issuers: SignInIssuer[];

  constructor(
    @Inject(Host) { config }: Host,
    @Inject(HttpAdapterHost) private readonly http: HttpAdapterHost,
  ) {
    this.issuers = signInIssuers(config);
  }

  async onModuleInit(): Promise<void> {
    const policy = policyFor(this.issuers);
    // The other services are in the same bundle, and start sooner without this plugin.
    const { default: fastifyStatic } = await import('@fastify/static');
    // Awaiting this would fix the routes' error handler now, before Nest has set the one that sends problem documents.
    void this.http.httpAdapter.getInstance<FastifyInstance>().register(fastifyStatic, {
      root: `${FOLDER}assets`,
      prefix: '/assets/',
      // Each file gets a route of its own, so a request's path never reaches the disk.
      wildcard: false,
      globIgnore: ['*.gz'],
      preCompressed: true,
      // Validators are made from a file's size and time, which two releases' pages can share.
      etag: false,
      lastModified: false,
      setHeaders: (reply, path) =>
        void reply.headers({
          // An asset has a hash of its content in its name.
          'cache-control': path.startsWith(`${FOLDER}assets`) ? 'max-age=31536000, immutable' : 'no-cache',
          'content-security-policy': policy,
          'referrer-policy': 'no-referrer',
          'x-content-type-options': 'nosniff',
          vary: 'accept, accept-encoding',
        }),
    });
  }

  @Get()
  async index(@Res() reply: FastifyReply): Promise<void> {
    if (reply.request.headers.accept?.includes('text/html')) return reply.sendFile('index.html', FOLDER);
    await reply
      .header('vary', 'accept')
      .send({ name: 'wakeline', agents: '/v1/agents', events: '/v1/events', openapi: '/openapi.json' });
  }

  /** Monitors and link checkers ask with HEAD. Node leaves the body out of the answer. */
  @Head()
  indexHead(@Res() reply: FastifyReply): Promise<void> {
    return this.index(reply);
  }

  @Get('sign-in.json')
  @Header('cache-control', 'no-cache')
  signIn(): { issuers: SignInIssuer[] } {
    return { issuers: this.issuers };
  }
}
