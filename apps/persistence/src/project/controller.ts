import { Controller, Inject } from '@nestjs/common';
import { project, showStage, type ProjectRecord } from '@wakeline/domain';
import { OnQuery, type RequestFor } from '@wakeline/service';
import type { StandardView } from '../standard-view.js';

/** Answers the query for the content of one stage of a project, which the project's summary leaves out. */
@Controller()
export class StagesController {
  constructor(@Inject(project.plural) private readonly view: StandardView<ProjectRecord>) {}

  @OnQuery(project.name, 'stage')
  async stage({ input }: RequestFor<typeof project.queries.stage>): Promise<object> {
    return showStage(await this.view.entity(input), input.stage);
  }
}
