import { ModelChoice, type Provider } from '@wakeline/domain';
import type { Credentials } from './credentials.js';

/** A choice of model, with all that the worker adds to it. */
export interface Plan extends Credentials {
  provider: Provider;
  model: string | undefined;
  region: string | undefined;
  url: string | undefined;
}

export interface Need {
  name: string;
  /** What is wrong, and what to do. */
  advice: string;
}

/** Gemini's library puts an id with a slash straight after the base address, where it could name any resource. */
const GEMINI_MODEL = /^((models|tunedModels)\/)?\w[\w.-]*$/;

export const OWN_MODEL: Need = {
  name: "an application's own model",
  advice:
    'Only an application that hosts the worker can supply that model; choose another provider with ' +
    '`wakeline settings change default --provider PROVIDER --model MODEL`.',
};

/** All that stands between a plan and a call to its provider. */
export function needsOf({ provider, model, region, url, keys, missing }: Plan): Need[] {
  const needs: Need[] = [];
  const need = (name: string, advice: string): number => needs.push({ name, advice });
  const change = `wakeline settings change default --provider ${provider}`;

  if (provider === 'openai-compatible' && !url) {
    need(
      'WAKELINE_OPENAI_URL',
      "WAKELINE_OPENAI_URL is missing: set it in the worker's environment, or start `wakeline dev` with " +
        '`--provider openai-compatible --model-url URL`.',
    );
  }
  for (const name of missing) {
    need(name, `${name} is missing: run \`wakeline secret set ${name}\`, or set it in the worker's environment.`);
  }
  for (const { name, flaw, inFile } of keys) {
    const what = `The ${inFile ? 'file' : 'variable'} ${name}`;
    if (flaw) need(name, `${what} ${flaw}: give the key alone to \`wakeline secret set ${name}\`.`);
  }
  if (!model) {
    need('model', `The model is missing: run \`${change} --model MODEL\`.`);
  } else if (!ModelChoice.safeParse({ model }).success || (provider === 'gemini' && !GEMINI_MODEL.test(model))) {
    need('model', `The model is not an id that ${provider} takes: run \`${change} --model MODEL\`.`);
  }
  if (provider === 'bedrock' && !(region && ModelChoice.safeParse({ region }).success)) {
    const wrong = region ? 'is not an AWS region, such as eu-west-1' : 'is missing';
    need('region', `The region ${wrong}: run \`${change} --region REGION\`, or set AWS_REGION.`);
  }
  return needs;
}
