// Applies the flags with which `wakeline dev` chooses a model: --provider, --model and --model-url.
import { messageOf, WakelineError, type Provider } from '@wakeline/domain';
import { readEnvironment, URL_VARIABLES } from '@wakeline/models';
import { Client } from '@wakeline/sdk';
import type { CommonFlags } from '../flags.js';
import { printNote } from '../output.js';

export interface ModelFlags extends CommonFlags {
  provider?: Provider;
  model?: string;
  modelUrl?: string;
}

/** Returns the environment for `dev`'s worker, in which each flag overrides its variable. */
export function workerEnvironmentOf({ provider, model, modelUrl }: ModelFlags): NodeJS.ProcessEnv {
  if (!provider) {
    if (model === undefined && modelUrl === undefined) return process.env;
    throw new WakelineError('validation', '--model and --model-url need --provider, such as openai-compatible');
  }

  const env: NodeJS.ProcessEnv = { ...process.env, WAKELINE_PROVIDER: provider };
  const flagByVariable: Record<string, string> = {};
  if (model !== undefined) {
    env.WAKELINE_MODEL = model;
    flagByVariable.WAKELINE_MODEL = '--model';
  } else if (provider !== process.env.WAKELINE_PROVIDER) {
    // One provider's model id means nothing to another provider.
    env.WAKELINE_MODEL = undefined;
  }

  if (modelUrl !== undefined) {
    if (provider === 'echo' || provider === 'custom') {
      throw new WakelineError('validation', `The provider ${provider} has no address; leave out --model-url`);
    }
    if (provider === 'openai-compatible' && env.OPENAI_API_KEY && env.WAKELINE_OPENAI_URL !== modelUrl) {
      // Many shells have a key for OpenAI, or for the server at WAKELINE_OPENAI_URL. It must not leak to another
      // server.
      delete env.OPENAI_API_KEY;
      printNote('the variable OPENAI_API_KEY is not sent to --model-url; use `wakeline secret set openai-compatible`');
    }
    const urlVariable = URL_VARIABLES[provider];
    env[urlVariable] = modelUrl;
    flagByVariable[urlVariable] = '--model-url';
  }

  // This throws for a bad value before anything starts, and its error names the flag that the user typed.
  readEnvironment(env, flagByVariable);
  return env;
}

/** A pool's saved settings win over its worker's environment, so saved settings that contradict the flags are reset. */
export async function clearConflictingSettings(
  url: string,
  pool: string,
  workerToken: string | undefined,
  flags: ModelFlags,
): Promise<void> {
  if (!flags.provider) return;
  const saved = await new Client({ url, token: workerToken }).settings.get(pool);
  const hasOtherProvider = saved.provider && saved.provider !== flags.provider;
  const hasOtherModel = saved.model && flags.model && saved.model !== flags.model;
  if (!hasOtherProvider && !hasOtherModel) return;

  const savedChoice = [saved.provider, saved.model].filter(Boolean).join(' ');
  const adminClient = new Client({ url, token: flags.token });
  await adminClient.settings.reset(pool, { only: ['provider', 'model', 'takesImages'] }).catch((error: unknown) => {
    const advice = "Give an admin's token in WAKELINE_TOKEN, or leave out the flags";
    throw new WakelineError('validation', `The saved settings choose ${savedChoice}: ${messageOf(error)}. ${advice}`);
  });
  printNote(`the flags replace the saved choice of ${savedChoice}`);
}
