import { parentPort, workerData } from 'node:worker_threads';
import { PGlite } from '@electric-sql/pglite';

export type EmbeddedRequest = { sql: string; parameters: unknown[] } | 'close';
export type EmbeddedReply = { rows: unknown[] } | { error: string; code?: string | undefined };

const database = new PGlite(workerData as string);

async function answer(request: EmbeddedRequest): Promise<EmbeddedReply> {
  try {
    if (request !== 'close') return { rows: (await database.query(request.sql, request.parameters)).rows };
    await database.close();
    return { rows: [] };
  } catch (error) {
    const { message = String(error), code } = error as { message?: string; code?: string };
    return { error: message, code };
  }
}

parentPort?.on('message', (request: EmbeddedRequest) => {
  void answer(request).then((reply) => parentPort?.postMessage(reply));
});
