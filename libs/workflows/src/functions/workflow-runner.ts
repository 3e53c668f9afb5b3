import { WakelineError } from '@wakeline/domain';
import { Secrets } from '@wakeline/worker';
import type { RunJobDependencies } from '../runs/run-job.js';
import type { RunJournal } from '../runs/run-journal.js';
import { WorkflowJob, type WorkflowJobDependencies } from './workflow-job.js';
import type { Workflow } from './workflow.js';

/** The workflows of one worker, and the jobs that are running them. */
export class WorkflowRunner {
  private readonly workflows: Map<string, Workflow>;
  private readonly jobsByRun = new Map<string, WorkflowJob>();

  constructor(
    private readonly dependencies: RunJobDependencies,
    workflows: readonly Workflow[],
  ) {
    this.workflows = workflowsByName(workflows);
  }

  get names(): string[] {
    return [...this.workflows.keys()];
  }

  has(name: string): boolean {
    return this.workflows.has(name);
  }

  /** Passes a run's latest revision on to its job, if the run is a workflow's. */
  notice(runId: string, revision: number): void {
    this.jobsByRun.get(runId)?.notice(revision);
  }

  /** Resolves when the run has ended, is suspended, or has been given back. */
  async run(name: string, journal: RunJournal, draining: AbortSignal): Promise<void> {
    const { id, agent } = journal.summary;
    const workflow = this.workflows.get(name);
    if (!workflow) throw new Error(`This worker was given a run of ${name}, which it does not have`);

    const job = new WorkflowJob(this.jobDependencies(journal), workflow, journal, draining);
    this.jobsByRun.set(id, job);
    try {
      await this.dependencies.agentHost.hostDuring(agent, async (agentReady) => {
        await agentReady;
        await job.run();
      });
    } finally {
      this.jobsByRun.delete(id);
    }
  }

  private jobDependencies({ summary, callOptions }: RunJournal): WorkflowJobDependencies {
    const { client, logger, models, env, secretsDir, skills } = this.dependencies;
    const secretNames = [...skills.values()].flatMap((skill) => skill.secrets ?? []);
    return {
      client,
      logger,
      secrets: new Secrets(env, secretsDir, secretNames),
      async choosePoolModel() {
        const { provider, model, region } = await client.settings.get(summary.pool, {}, callOptions);
        const chosen = await models.choose({ provider, model, region });
        return chosen.model;
      },
    };
  }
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
