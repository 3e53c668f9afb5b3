import { Inject, Injectable } from '@nestjs/common';
import { blobRefsIn, LIMITS, PART_BYTES, run, WakelineError, type BlobRef, type Command } from '@wakeline/domain';
import { blobFault, blobName, Blobs, PART_PREFIX } from '@wakeline/log';
import type { z } from 'zod';
import { Executor } from './executor.js';
import type { Request } from './task.js';

/** A text that is not well formed takes two bytes a character. */
const MAX_BLOB_BYTES = 2 * LIMITS.httpBytes;

/** What a run's commands need around the executor: their blobs. A worker has no rights on the object store. */
@Injectable()
export class Runs {
  constructor(
    @Inject(Executor) private readonly executor: Executor,
    @Inject(Blobs) private readonly blobs: Blobs,
  ) {}

  async execute(request: Request, command: Command): Promise<object> {
    const { id, input } = request;
    for (const ref of blobRefsIn(command.input, input))
      if (!(await this.has(id, ref))) throw invalid(`The run ${id} has no blob ${ref.digest}; upload it first`);
    const reply = await this.executor.execute(request);
    if (command === run.commands.upload) await this.upload(id, input as z.output<typeof run.commands.upload.input>);
    return reply;
  }

  /** It also renews the blob, which an event is about to name. */
  private async has(id: string, { digest, bytes }: BlobRef): Promise<boolean> {
    return (await this.blobs.renew(blobName(run.name, id, digest))) === bytes;
  }

  /** Parts may come to different replicas, so each is an object of its own until the last one joins them. */
  private async upload(
    id: string,
    { offset, base64, ...ref }: BlobRef & { offset: number; base64: string },
  ): Promise<void> {
    const name = blobName(run.name, id, ref.digest);
    const partAt = (at: number): string => `${PART_PREFIX}${name}.${at}`;
    const part = Buffer.from(base64, 'base64');
    if (ref.bytes > MAX_BLOB_BYTES) throw new WakelineError('too_large', `bytes must be at most ${MAX_BLOB_BYTES}`);
    if (part.length !== Math.min(PART_BYTES, ref.bytes - offset))
      throw invalid('base64 is not the part at that offset');
    if (await this.has(id, ref)) return;
    if (offset + part.length < ref.bytes) return this.blobs.put(partAt(offset), part);
    const earlier = Array.from({ length: offset / PART_BYTES }, (_, at) => partAt(at * PART_BYTES));
    const parts = await Promise.all(earlier.map((partName) => this.blobs.get(partName)));
    const whole = Buffer.concat([...parts.filter((found) => found !== undefined), part]);
    const fault = blobFault({ name, ...ref }, whole);
    if (!fault) await this.blobs.put(name, whole);
    await Promise.allSettled(earlier.map((partName) => this.blobs.drop(partName)));
    // A repeat of this command may have joined them first.
    if (fault && !(await this.has(id, ref))) throw invalid(`Upload every part again, in order: ${fault}`);
  }
}

function invalid(detail: string): WakelineError {
  return new WakelineError('validation', detail, { reason: 'bad_blob' });
}
