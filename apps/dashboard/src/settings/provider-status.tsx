import { useEffect, useState, type ReactNode } from 'react';
import type { Validation } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { client } from '../live/session.js';
import { counted } from '../ui/format.js';
import { Callout } from '../ui/parts.js';
import { Prose } from '../ui/text.js';
import type { Texts } from './fields.js';

export const MODEL_LIST_ID = 'listed-models';
const RECHECK_MS = 5000;
const TYPING_MS = 300;
/** The field's own list has the rest. */
const MAX_MODEL_BUTTONS = 8;

const ADVICE: Record<string, string> = {
  provider: 'Choose a provider.',
  model: 'Choose a model.',
  region: 'Give the AWS region, such as eu-west-1.',
  'a running worker': "No worker serves this pool. Check the pool's name, or start a worker for it.",
  "an application's own model": 'Only an application that hosts the worker can supply this model.',
};

interface Props {
  pool: string;
  shown: Texts;
  onModel: ((model: string) => void) | undefined;
}

/** Whether the workers can use the provider that the form shows, saved or not. Each of them asks the provider itself. */
export function ProviderStatus({ pool, shown: { provider, model, region }, onModel }: Props): ReactNode {
  const given = Object.entries({ provider, model: model?.trim(), region: region?.trim() }).filter(([, text]) => text);
  const choice = JSON.stringify(Object.fromEntries(given));
  const settled = useSettled(choice);
  const { data, error } = useLoad({ everyMs: RECHECK_MS }, [pool, settled], async () => ({
    choice: settled,
    validation: await client.settings.validate(pool, JSON.parse(settled) as object),
  }));
  // The verdict on an earlier choice says nothing about this one.
  const validation = data?.choice === choice ? data.validation : undefined;

  return (
    <div className="provider-status" role="status" aria-label="Status of the provider">
      {error && settled === choice ? (
        <Callout tone="bad">{error.message}</Callout>
      ) : validation ? (
        <Verdict validation={validation} onModel={onModel} />
      ) : (
        <Callout tone="none">Checking the provider…</Callout>
      )}
      <datalist id={MODEL_LIST_ID}>
        {data?.validation.models?.map((id) => (
          <option key={id} value={id} />
        ))}
      </datalist>
    </div>
  );
}

/** The text, once it has stopped changing. */
function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

function Verdict({ validation, onModel }: { validation: Validation } & Pick<Props, 'onModel'>): ReactNode {
  const { valid, provider, missing, workers, problem, warning, models } = validation;
  if (problem) {
    return (
      <Callout tone="bad">
        <Prose>{problem}</Prose>
      </Callout>
    );
  }
  if (valid && !warning) {
    const usable = `${counted(workers, 'worker')} can use ${provider}`;
    if (provider !== 'echo') return <Callout tone="good">{usable}.</Callout>;
    return (
      <Callout tone="none">
        {usable}, which is no real model. For Ollama, llama.cpp, LM Studio or vLLM, choose openai-compatible.
      </Callout>
    );
  }
  return (
    <Callout tone="ask">
      <p>{warning ?? `Missing: ${missing.join(', ')}${provider ? `, for ${provider}` : ''}.`}</p>
      {missing.map((name) => (
        <Advice key={name} missing={name} />
      ))}
      {models && onModel && <ModelButtons models={models} onModel={onModel} />}
    </Callout>
  );
}

function Advice({ missing }: { missing: string }): ReactNode {
  if (ADVICE[missing]) return <p>{ADVICE[missing]}</p>;
  if (missing !== 'WAKELINE_OPENAI_URL') {
    return (
      <p>
        A key never goes through this page. Where the worker runs, use <code>wakeline secret set {missing}</code>.
      </p>
    );
  }
  return (
    <>
      <p>
        Only a worker is told the server's address. Stop <code>wakeline dev</code>, and start it again with these flags:
      </p>
      <pre>wakeline dev --provider openai-compatible --model-url http://127.0.0.1:11434/v1</pre>
      <p>
        That port is Ollama's. llama.cpp has 8080, LM Studio 1234 and vLLM 8000. For any other worker, set the variable{' '}
        <code>WAKELINE_OPENAI_URL</code>.
      </p>
    </>
  );
}

function ModelButtons({ models, onModel }: { models: string[]; onModel: (model: string) => void }): ReactNode {
  if (models.length === 0) return <p>The provider lists no models. Download or load one there first.</p>;
  if (models.length > MAX_MODEL_BUTTONS) return <p>The field Model suggests those that the provider lists.</p>;
  return (
    <div className="actions">
      {models.map((id) => (
        <button key={id} type="button" onClick={() => onModel(id)}>
          Use {id}
        </button>
      ))}
    </div>
  );
}
