import { Inject, Injectable } from '@nestjs/common';
import { blobRefsIn, run, type Command } from '@wakeline/domain';
import { Executor } from './executor.js';
import type { Request } from './task.js';
import { Uploads } from './uploads.js';

/** What a run's commands need around the executor: their blobs. */
@Injectable()
export class Runs {
  constructor(
    @Inject(Executor) private readonly executor: Executor,
    @Inject(Uploads) private readonly uploads: Uploads,
  ) {}

  async execute(request: Request, command: Command): Promise<object> {
    for (const ref of blobRefsIn(command.input, request.input)) await this.uploads.require(request, ref);
    const reply = await this.executor.execute(request);
    if (command === run.commands.upload) await this.uploads.store(request);
    return reply;
  }
}
