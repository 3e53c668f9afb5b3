import { Inject, Injectable } from '@nestjs/common';
import { deflate, inflate, INLINE_BYTES, isError, notFound, parseBody, validate } from '@wakeline/domain';
import type { Action, BlobRef, Command, Inflated } from '@wakeline/domain';
import { Blobs, Log, logSubject } from '@wakeline/log';
import { Access, type Credentials } from '@wakeline/service';
import type { z } from 'zod';

type Target = Pick<Action, 'kind' | 'id'>;

/** Turns long texts into blobs on their way in, and back on their way out, so that an HTTP caller sees only text. */
@Injectable()
export class Contents {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Blobs) private readonly blobs: Blobs,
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
    const deflated = await deflate(command.input, input, (text) => this.blobs.keep(kind, id, text));
    return Buffer.from(JSON.stringify(deflated));
  }

  outward<T>(schema: z.ZodType, value: T, target: Target): Promise<Inflated<T>> {
    return inflate(schema, value, this.readerOf(target));
  }

  readerOf({ kind, id = '' }: Target): (ref: BlobRef) => Promise<string> {
    return (ref) => this.blobs.text(kind, id, ref);
  }
}
