import { WakelineError } from '@wakeline/domain';
import { Secrets } from '@wakeline/worker';
import type { ExecutionOptions } from '../engine/steps.js';
import type { RunJournal } from '../engine/run-journal.js';
import { secretNamesOf, type JobDependencies } from '../runs/job-dependencies.js';
import type { WorkflowContext } from './durable-run.js';
import { WorkflowJob } from './workflow-job.js';
import type { Workflow } from './workflow.js';

/** Runs a claimed run of a workflow in a worker. Resolves when the run has ended, is suspended, or is given back. */
export async function runWorkflow(
  dependencies: JobDependencies,
  workflow: Workflow,
  journal: RunJournal,
  options: ExecutionOptions,
): Promise<void> {
  const { client, logger, models, meter, proxyRelay, env, secretsDir, skills, agentHost } = dependencies;
  const context: WorkflowContext = {
    journal,
    logger,
    secrets: new Secrets(env, secretsDir, secretNamesOf(skills)),
    opener: meter.openerFor({ run: journal.summary.id, lease: journal.lease.id }),
    async choosePoolModel() {
      const { provider, model, region } = await client.settings.get(journal.summary.pool, {}, journal.callOptions);
      return models.choose({ provider, model, region });
    },
  };

  await agentHost.hostDuring(journal.summary.agent, async (agentReady) => {
    await agentReady;
    await proxyRelay.withSession(journal, (relay) => new WorkflowJob({ ...context, relay }, workflow, options).run());
  });
}

export function workflowsByName(workflows: readonly Workflow[]): Map<string, Workflow> {
  const byName = new Map<string, Workflow>();
  for (const workflow of workflows) {
    if (typeof workflow?.run !== 'function') {
      throw new WakelineError('validation', 'Each item of workflows must come from workflow(name, function)');
    }
    const earlier = byName.get(workflow.name) ?? workflow;
    if (earlier !== workflow) throw new WakelineError('validation', `Two workflows have the name ${workflow.name}`);
    byName.set(workflow.name, workflow);
  }
  return byName;
}
