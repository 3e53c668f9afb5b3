import { fileURLToPath } from 'node:url';
import { Controller, Get, Head, Header, Inject, Res, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { Host } from '@wakeline/service';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { signInIssuers, type SignInIssuer } from './sign-in.js';

/** The build puts the dashboard beside the bundled JavaScript, with a gzipped copy of each file. */
const DASHBOARD_DIR = fileURLToPath(new URL('dashboard/', import.meta.url));
const ASSETS_DIR = `${DASHBOARD_DIR}assets`;

/** Serves the dashboard's files. They hold no data, so they need no token. */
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
    const policy = contentSecurityPolicyOf(this.issuers);
    // The plugin is loaded only here, because the other services share this JavaScript file and start sooner without
    // it.
    const { default: fastifyStatic } = await import('@fastify/static');
    // Awaiting this would settle the routes' error handler now, before Nest has set the one that sends problem documents.
    void this.http.httpAdapter.getInstance<FastifyInstance>().register(fastifyStatic, {
      root: ASSETS_DIR,
      prefix: '/assets/',
      // Each file gets a route of its own, so a request's path never reaches the disk.
      wildcard: false,
      globIgnore: ['*.gz'],
      preCompressed: true,
      // These two headers come from a file's size and time, which the pages of two releases can share.
      etag: false,
      lastModified: false,
      setHeaders: (reply, path) => {
        void reply.headers({
          // An asset has a hash of its content in its name, so it can be cached for good.
          'cache-control': path.startsWith(ASSETS_DIR) ? 'max-age=31536000, immutable' : 'no-cache',
          'content-security-policy': policy,
          'referrer-policy': 'no-referrer',
          'x-content-type-options': 'nosniff',
          vary: 'accept, accept-encoding',
        });
      },
    });
  }

  /** A browser gets the dashboard. Any other client gets a few pointers into the API. */
  @Get()
  async index(@Res() reply: FastifyReply): Promise<void> {
    if (reply.request.headers.accept?.includes('text/html')) return reply.sendFile('index.html', DASHBOARD_DIR);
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

/** The page may connect only to its own origin, and to the issuers that it signs in with. */
function contentSecurityPolicyOf(issuers: SignInIssuer[]): string {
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
