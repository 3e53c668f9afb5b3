import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { findKind } from '@wakeline/domain';
import { BLOB_PART_SUBJECT, BlobPart, inputOf } from '@wakeline/service';
import { Kernel } from '../kernel.js';

/**
 * Stores blobs for a gateway whose NATS user may not. A blob must match the digest in its name, so none can be
 * replaced.
 */
@Controller()
export class UploadsController {
  constructor(@Inject(Kernel) private readonly kernel: Kernel) {}

  @MessagePattern(BLOB_PART_SUBJECT)
  async store(message: Msg): Promise<object> {
    const { kind, id, ...part } = inputOf(message, BlobPart);
    await this.kernel.uploads.store(findKind(kind), id, part);
    return {};
  }
}
