import type { Meter, ModelSelector } from '@wakeline/models';
import type { WorkerContext } from '@wakeline/worker';
import type { ProxyRelay } from '../proxy/proxy-relay.js';
import type { NormalizedSkill } from '../skills/normalize-skills.js';
import type { SkillHooks } from '../skills/skill.js';
import type { RunAgentHost } from './run-agent-host.js';

/** What all runs of one worker share. */
export interface JobDependencies extends WorkerContext {
  models: ModelSelector;
  meter: Meter;
  proxyRelay: ProxyRelay;
  agentHost: RunAgentHost;
  skills: ReadonlyMap<string, NormalizedSkill>;
  hooks: SkillHooks;
  env: Record<string, string | undefined>;
  secretsDir: string | undefined;
}

export function secretNamesOf(skills: JobDependencies['skills']): string[] {
  return [...skills.values()].flatMap((skill) => skill.secrets ?? []);
}
