import { parentPort, workerData } from 'node:worker_threads';
import { PGlite } from '@electric-sql/pglite';

export type EmbeddedRequest = { sql: string; parameters: unknown[] } | 'close';
export type EmbeddedReply = { rows: unknown[] } | { error: string; code?: string | undefined; isFatal: boolean };

const database = new PGlite(workerData as string);

async function answer(request: EmbeddedRequest): Promise<EmbeddedReply> {
  try {
    if (request !== 'close') return { rows: (await database.query(request.sql, request.parameters)).rows };
    await database.close();
    return { rows: [] };
  } catch (error) {
    const { message = String(error), code, severity } = error as Partial<Record<string, string>>;
    // Only after an ordinary error of Postgres's can the same session go on.
    return { error: message, code, isFatal: severity !== 'ERROR' };
  }
}

parentPort?.on('message', (request: EmbeddedRequest) => {
  void answer(request).then((reply) => parentPort?.postMessage(reply));
});
