import { Inject, Injectable } from '@nestjs/common';
import {
  extractBlobs,
  inlineBlobs,
  MAX_INLINE_BYTES,
  isError,
  notFoundError,
  parseBody,
  uploadBlob,
  validate,
} from '@wakeline/domain';
import type { RequestedAction, BlobRef, Command, WithBlobsInlined } from '@wakeline/domain';
import { BlobStore, Log, logSubject, sha256 } from '@wakeline/log';
import { Access, callServiceJson, BLOB_PART_SUBJECT, type Credentials } from '@wakeline/service';
import type { z } from 'zod';

/** The entity that a blob belongs to. */
type BlobEntity = Pick<RequestedAction, 'kind' | 'id'>;

/**
 * Turns the long texts of a command into blobs, and the blobs of an answer back into texts, so that an HTTP caller sees
 * only text. A blob holds a text that is too large for an event, and the event holds the blob's digest.
 */
@Injectable()
export class BlobConverter {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(BlobStore) private readonly blobs: BlobStore,
    @Inject(Access) private readonly access: Access,
  ) {}

  /** Stores the long texts of a command's body as blobs, and returns the body with references in their place. */
  async storeLongTexts(
    body: Buffer,
    command: Command,
    action: RequestedAction,
    credentials: Credentials,
  ): Promise<Buffer> {
    if (body.length <= MAX_INLINE_BYTES) return body;

    // A blob is stored before lifecycle has seen its command, so the caller, the input and the entity are checked here.
    const { kind, id = '' } = action;
    try {
      await this.access.admitReader(credentials, action);
    } catch (error) {
      // A command that has `create` may be the first command of its entity.
      const isAboutToBeCreated = command.create && isError(error, 'not_found') && !(await this.hasEntity(kind, id));
      if (!isAboutToBeCreated) throw error;
    }
    const input = validate(command.input, parseBody(body));
    if (!command.create && !(await this.hasEntity(kind, id))) throw notFoundError(kind, id);

    const inputWithBlobs = await extractBlobs(command.input, input, (text) => this.storeBlob(kind, id, text));
    return Buffer.from(JSON.stringify(inputWithBlobs));
  }

  /** Replaces each reference to a blob in a value with the blob's text. */
  inlineBlobs<T>(schema: z.ZodType, value: T, entity: BlobEntity): Promise<WithBlobsInlined<T>> {
    return inlineBlobs(schema, value, this.blobReaderOf(entity));
  }

  blobReaderOf({ kind, id = '' }: BlobEntity): (ref: BlobRef) => Promise<string> {
    return (ref) => this.blobs.getText(kind, id, ref);
  }

  private async hasEntity(kind: string, id: string): Promise<boolean> {
    return (await this.log.last(logSubject(kind, id))) !== undefined;
  }

  /**
   * In NATS, the right to add a blob is also the right to remove one. So a gateway with a NATS user of its own has
   * neither right, and uploads its blobs through lifecycle.
   */
  private storeBlob(kind: string, id: string, text: string): Promise<BlobRef> {
    if (!this.log.isRelayed) return this.blobs.putText(kind, id, text);
    return uploadBlob(text, sha256, (part) =>
      callServiceJson(this.log.nats, 'lifecycle', BLOB_PART_SUBJECT, { kind, id, ...part }),
    );
  }
}
