import { Inject, Injectable } from '@nestjs/common';
import {
  deflate,
  inflate,
  INLINE_BYTES,
  isError,
  parseBody,
  validate,
  type Action,
  type Command,
} from '@wakeline/domain';
import { Blobs, Log, logSubject } from '@wakeline/log';
import { Access, type Credentials } from '@wakeline/service';

/** Turns long texts into blobs on their way in, and back on their way out, so that an HTTP caller sees only text. */
@Injectable()
export class Contents {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Blobs) private readonly blobs: Blobs,
    @Inject(Access) private readonly access: Access,
  ) {}

  /** A blob is stored before lifecycle has seen its command, so the input and the caller are checked here first. */
  async inward(body: Buffer, command: Command, action: Action, credentials: Credentials): Promise<Buffer> {
    if (body.length <= INLINE_BYTES) return body;
    const { kind, id = '' } = action;
    await this.access.admitReader(credentials, action).catch(async (error: unknown) => {
      if (!command.create || !isError(error, 'not_found') || (await this.log.last(logSubject(kind, id)))) throw error;
    });
    const input = validate(command.input, parseBody(body));
    return Buffer.from(JSON.stringify(await deflate(input, (text) => this.blobs.keep(kind, id, text))));
  }

  outward<T>(value: T, { kind, id = '' }: Pick<Action, 'kind' | 'id'>): ReturnType<typeof inflate<T>> {
    return inflate(value, (ref) => this.blobs.text(kind, id, ref));
  }
}
