import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { findKind } from '@wakeline/domain';
import { BLOB_PART, BlobPart, inputOf } from '@wakeline/service';
import { Uploads } from './uploads.js';

/** Stores blobs for a gateway whose NATS user may not. A blob must match the digest in its name, so none can be replaced. */
@Controller()
export class UploadsController {
  constructor(@Inject(Uploads) private readonly uploads: Uploads) {}

  @MessagePattern(BLOB_PART)
  async store(message: Msg): Promise<object> {
    const { kind, id, ...part } = inputOf(message, BlobPart);
    await this.uploads.store({ kind: findKind(kind), id, input: part });
    return {};
  }
}
