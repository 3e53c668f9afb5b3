import { messageOf, WakelineError, type Provider } from '@wakeline/domain';
import { readEnvironment, URL_VARIABLES } from '@wakeline/models';
import { Client } from '@wakeline/sdk';
import type { Shared } from '../flags.js';
import { note } from '../output.js';

export interface ModelFlags extends Shared {
  provider?: Provider;
  model?: string;
  modelUrl?: string;
}

/** The environment of `dev`'s worker, in which the flags take the place of their variables. */
export function workerEnvironment({ provider, model, modelUrl }: ModelFlags): NodeJS.ProcessEnv {
  if (!provider) {
    if (model === undefined && modelUrl === undefined) return process.env;
    throw new WakelineError('validation', '--model and --model-url need --provider, such as openai-compatible');
  }
  const env: NodeJS.ProcessEnv = { ...process.env, WAKELINE_PROVIDER: provider };
  // One provider's model means nothing to another.
  if (model !== undefined || provider !== process.env.WAKELINE_PROVIDER) env.WAKELINE_MODEL = model;
  const flagOf: Record<string, string> = model === undefined ? {} : { WAKELINE_MODEL: '--model' };

  if (modelUrl !== undefined) {
    if (provider === 'echo' || provider === 'custom')
      throw new WakelineError('validation', `The provider ${provider} has no address; leave out --model-url`);
    if (provider === 'openai-compatible' && env.OPENAI_API_KEY && env.WAKELINE_OPENAI_URL !== modelUrl) {
      // Many shells have this variable, with a key for OpenAI or for the server at WAKELINE_OPENAI_URL.
      delete env.OPENAI_API_KEY;
      note('the variable OPENAI_API_KEY is not sent to --model-url; use `wakeline secret set openai-compatible`');
    }
    env[URL_VARIABLES[provider]] = modelUrl;
    flagOf[URL_VARIABLES[provider]] = '--model-url';
  }
  // A mistake is found before anything starts, and is named as it was typed.
  readEnvironment(env, flagOf);
  return env;
}

/** Saved settings win over a worker's own choice, so those that contradict the flags are cleared. */
export async function clearOverrides(
  url: string,
  pool: string,
  workerToken: string | undefined,
  flags: ModelFlags,
): Promise<void> {
  if (!flags.provider) return;
  const saved = await new Client({ url, token: workerToken }).settings.get(pool);
  const otherProvider = saved.provider && saved.provider !== flags.provider;
  const otherModel = saved.model && flags.model && saved.model !== flags.model;
  if (!otherProvider && !otherModel) return;

  const choice = [saved.provider, saved.model].filter(Boolean).join(' ');
  const admin = new Client({ url, token: flags.token });
  await admin.settings.reset(pool, { only: ['provider', 'model', 'takesImages'] }).catch((error: unknown) => {
    const advice = "Give an admin's token in WAKELINE_TOKEN, or leave out the flags";
    throw new WakelineError('validation', `The saved settings choose ${choice}: ${messageOf(error)}. ${advice}`);
  });
  note(`the flags replace the saved choice of ${choice}`);
}
