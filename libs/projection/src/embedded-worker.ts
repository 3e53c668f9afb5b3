// The entry point of the worker thread that runs PGlite, an embedded Postgres. It is built as a file of its own.
// `EmbeddedThread` starts the thread with the database's folder, and sends it one request at a time.
import { parentPort, workerData } from 'node:worker_threads';
import { PGlite } from '@electric-sql/pglite';

export type EmbeddedRequest = { sql: string; parameters: unknown[] } | 'close';
export type EmbeddedReply = { rows: unknown[] } | { error: string; code?: string | undefined; isFatal: boolean };

const database = new PGlite(workerData as string);

async function handleRequest(request: EmbeddedRequest): Promise<EmbeddedReply> {
  try {
    if (request === 'close') {
      await database.close();
      return { rows: [] };
    }
    const { rows } = await database.query(request.sql, request.parameters);
    return { rows };
  } catch (error) {
    const { message = String(error), code, severity } = error as Partial<Record<string, string>>;
    // The session can continue only after an ordinary Postgres error. Anything else means that PGlite has crashed.
    return { error: message, code, isFatal: severity !== 'ERROR' };
  }
}

parentPort?.on('message', (request: EmbeddedRequest) => {
  void handleRequest(request).then((reply) => parentPort?.postMessage(reply));
});
