import { Inject, Injectable } from '@nestjs/common';
import { deflate, inflate, INLINE_BYTES, isError, notFound, parseBody, uploadBlob, validate } from '@wakeline/domain';
import type { Action, BlobRef, Command, Inflated } from '@wakeline/domain';
import { BlobStore, Log, logSubject, sha256 } from '@wakeline/log';
import { Access, askJson, BLOB_PART, type Credentials } from '@wakeline/service';
import type { z } from 'zod';

type Target = Pick<Action, 'kind' | 'id'>;

/** Turns long texts into blobs on their way in, and back on their way out, so that an HTTP caller sees only text. */
@Injectable()
export class Contents {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(BlobStore) private readonly blobs: BlobStore,
    @Inject(Access) private readonly access: Access,
  ) {}

  /** A blob is stored before lifecycle has seen its command, so the caller, the entity and the input are checked here first. */
  async inward(body: Buffer, command: Command, action: Action, credentials: Credentials): Promise<Buffer> {
    if (body.length <= INLINE_BYTES) return body;
    const { kind, id = '' } = action;
    const exists = async (): Promise<boolean> => (await this.log.last(logSubject(kind, id))) !== undefined;
    await this.access.admitReader(credentials, action).catch(async (error: unknown) => {
      if (!command.create || !isError(error, 'not_found') || (await exists())) throw error;
    });
    const input = validate(command.input, parseBody(body));
    if (!command.create && !(await exists())) throw notFound(kind, id);
    const deflated = await deflate(command.input, input, (text) => this.keep(kind, id, text));
    return Buffer.from(JSON.stringify(deflated));
  }

  outward<T>(schema: z.ZodType, value: T, target: Target): Promise<Inflated<T>> {
    return inflate(schema, value, this.readerOf(target));
  }

  readerOf({ kind, id = '' }: Target): (ref: BlobRef) => Promise<string> {
    return (ref) => this.blobs.text(kind, id, ref);
  }

  /** A right to add a blob is also a right to remove one, so a gateway with a NATS user of its own asks lifecycle. */
  private keep(kind: string, id: string, text: string): Promise<BlobRef> {
    if (!this.log.isRelayed) return this.blobs.keep(kind, id, text);
    return uploadBlob(text, sha256, (part) => askJson(this.log.nats, 'lifecycle', BLOB_PART, { kind, id, ...part }));
  }
}
