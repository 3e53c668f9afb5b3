import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { Controller, Get, Head, NotFoundException, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';

/** Beside the bundle. */
const FOLDER = new URL('dashboard/', import.meta.url);
const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  "img-src 'self' data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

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

  @Get()
  async index(@Res() reply: FastifyReply): Promise<void> {
    if (reply.request.headers.accept?.includes('text/html')) return this.send(reply, 'index.html', 'no-cache');
    await reply
      .header('vary', 'accept')
      .send({ name: 'wakeline', agents: '/v1/agents', events: '/v1/events', openapi: '/openapi.json' });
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
        'content-security-policy': POLICY,
        'referrer-policy': 'no-referrer',
        'x-content-type-options': 'nosniff',
        vary: 'accept, accept-encoding',
        ...(packs && { 'content-encoding': 'gzip' }),
      })
      .send(packs ? file.packed : file.plain);
  }
}
