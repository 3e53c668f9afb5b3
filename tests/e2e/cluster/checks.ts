// Checks that a Wakeline in a real Kubernetes cluster works, which the cluster tests repeat after each disruption.
import type { Client } from '@wakeline/sdk';
import { messagesIn } from '../../support/index.js';
import { kubectl, pods, poll } from './kubectl.js';

/** Waits until the example agent's pod is an agent in this state, and returns its id. */
export function exampleAgentIs(client: Client, state: string): Promise<string> {
  return poll(async () => {
    const [pod] = await pods('example-agent');
    return pod && (await client.agents.get(pod.name)).state === state ? pod.name : undefined;
  });
}

/** Has the provider `echo` answer a message in a conversation, and returns how that turn ended. */
export async function converse(client: Client, id: string): Promise<string | undefined> {
  await client.settings.change('default', { provider: 'echo' });
  await client.conversations.create(id);
  await client.conversations.send(id, { text: 'hello' });
  await poll(async () => (await client.conversations.get(id)).state === 'idle');
  return (await messagesIn(client, id)).at(-1)?.outcome ?? undefined;
}

/** Runs a blueprint of one prompt, and returns the run's outcome. */
export async function runBlueprint(client: Client, id: string): Promise<string> {
  const skills = { greet: { prompt: 'Say hello' } };
  const steps = [{ id: 'greet', skill: 'greet' }];
  await client.blueprints.publish(id, { definition: { id, goal: 'Greet', skills, steps } });
  await client.runs.start(id, { blueprint: id });
  return poll(async () => (await client.runs.get(id)).outcome);
}

/** Checks every hash chain, and compares the views with the log. */
export async function verify(): Promise<unknown> {
  return JSON.parse(await kubectl('exec', 'deployment/lifecycle', '--', 'wakeline', 'verify', '--json'));
}

/**
 * Sends the proxy a call from a workload's pod, at the address that the pod is given, and returns the answer's body.
 * The cluster has no provider's key, so a proxy that has accepted the token refuses the call with `no_provider`.
 */
export function callProxyFrom(workload: string, token: string): Promise<string> {
  const body = JSON.stringify({ model: 'gpt-4o', messages: [{ role: 'user', content: 'hello' }] });
  const script =
    'curl -sS -H "Authorization: Bearer $0" --json "$1" "$WAKELINE_PROXY_URL/proxy/openai/v1/chat/completions"';
  return kubectl('exec', `deployment/${workload}`, '--', 'sh', '-c', script, token, body);
}
