import { execFileSync } from 'node:child_process';
import { Child, freePort, until } from '../../support/index.js';

export const MODEL = 'smollm2';
export const CONTEXT_TOKENS = 512;

const tools = execFileSync('scripts/model-tools.sh', { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
const [program = '', weights = ''] = tools.trim().split('\n');

/**
 * llama.cpp's server on loopback, with the real model SmolLM2. It always takes the likeliest token, and serves one
 * request at a time.
 */
export class LlamaServer {
  readonly url: string;
  private child: Child | undefined;

  private constructor(private readonly port: number) {
    this.url = `http://127.0.0.1:${port}/v1`;
  }

  static async start(): Promise<LlamaServer> {
    const server = new LlamaServer(await freePort());
    await server.start();
    return server;
  }

  /** Starts the server, or starts it again at the same address. */
  async start(): Promise<void> {
    const args = [
      ...['--model', weights, '--alias', MODEL, '--chat-template-file', 'tests/e2e/models/chat-template.jinja'],
      ...['--host', '127.0.0.1', '--port', this.port, '--offline', '--no-webui'],
      ...['--ctx-size', CONTEXT_TOKENS, '--parallel', 1, '--threads', 1, '--temp', 0],
    ];
    this.child = new Child('env', ['-i', program, ...args]);
    await this.child.prints(/server is listening/, 60_000);
    await until(async () => (await this.get('/health')).ok);
  }

  async kill(): Promise<void> {
    await this.child?.kill('SIGKILL');
  }

  /** Whether the server is working on a request, and how many tokens of its latest reply it has generated. */
  async slot(): Promise<{ isBusy: boolean; tokens: number }> {
    type Slot = { is_processing: boolean; next_token: [{ n_decoded: number }] };
    const [slot] = (await (await this.get('/slots')).json()) as [Slot];
    return { isBusy: slot.is_processing, tokens: slot.next_token[0].n_decoded };
  }

  private get(path: string): Promise<Response> {
    return fetch(new URL(path, this.url));
  }
}
