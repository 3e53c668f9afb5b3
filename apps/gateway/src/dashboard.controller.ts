import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { Controller, Get, Head, Header, Inject, NotFoundException, Res } from '@nestjs/common';
import { Host } from '@wakeline/service';
import type { FastifyReply } from 'fastify';
import { signInIssuers, type SignInIssuer } from './sign-in.js';

/** Beside the bundle. */
const FOLDER = new URL('dashboard/', import.meta.url);
const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};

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

type Files = Map<string, { plain: Buffer; packed: Buffer }>;

async function readFiles(): Promise<Files> {
  const assets = (await readdir(new URL('assets', FOLDER))).map((name) => `assets/${name}`);
  const files: Files = new Map();
  for (const name of ['index.html', ...assets]) {
    const plain = await readFile(new URL(name, FOLDER));
    files.set(name, { plain, packed: await promisify(gzip)(plain) });
  }
  return files;
}

/** The dashboard's files. They hold no data, so they need no token. A request's path never reaches the disk. */
@Controller()
export class DashboardController {
  private files: Promise<Files> | undefined;
  private readonly issuers: SignInIssuer[];
  private readonly policy: string;

  constructor(@Inject(Host) { config }: Host) {
    this.issuers = signInIssuers(config);
    this.policy = policyFor(this.issuers);
  }

  @Get()
  async index(@Res() reply: FastifyReply): Promise<void> {
    if (reply.request.headers.accept?.includes('text/html')) return this.send(reply, 'index.html', 'no-cache');
    await reply
      .header('vary', 'accept')
      .send({ name: 'wakeline', agents: '/v1/agents', events: '/v1/events', openapi: '/openapi.json' });
  }

  @Get('sign-in.json')
  @Header('cache-control', 'no-cache')
  signIn(): { issuers: SignInIssuer[] } {
    return { issuers: this.issuers };
  }

  /** Each has a hash of its content in its name. */
  @Get('assets/:name')
  asset(@Res() reply: FastifyReply): Promise<void> {
    return this.send(reply, `assets/${(reply.request.params as { name: string }).name}`, 'max-age=31536000, immutable');
  }

  /** Monitors and link checkers ask with HEAD. Node leaves the body out of the answer. */
  @Head()
  indexHead(@Res() reply: FastifyReply): Promise<void> {
    return this.index(reply);
  }

  @Head('assets/:name')
  assetHead(@Res() reply: FastifyReply): Promise<void> {
    return this.asset(reply);
  }

  private async send(reply: FastifyReply, name: string, caching: string): Promise<void> {
    const file = (await (this.files ??= readFiles())).get(name);
    if (!file) throw new NotFoundException();
    const packs = /\bgzip\b/.test(String(reply.request.headers['accept-encoding']));
    await reply
      .headers({
        'content-type': TYPES[extname(name)],
        'cache-control': caching,
        'content-security-policy': this.policy,
        'referrer-policy': 'no-referrer',
        'x-content-type-options': 'nosniff',
        vary: 'accept, accept-encoding',
        ...(packs && { 'content-encoding': 'gzip' }),
      })
      .send(packs ? file.packed : file.plain);
  }
}
