import { useEffect, useState, type ReactNode } from 'react';
import type { Validation } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { Callout } from '../ui/callout.js';
import { formatCount } from '../ui/format.js';
import { Prose } from '../ui/text.js';
import type { SettingTexts } from './fields.js';

/** The id of the `<datalist>` from which the field "Model" suggests the provider's models. */
export const MODEL_LIST_ID = 'listed-models';
const POLL_INTERVAL_MS = 5000;
const DEBOUNCE_MS = 300;
/** With more models than this there are no buttons, and the field's own suggestions have to do. */
const MAX_MODEL_BUTTONS = 8;

/**
 * Advice for each thing that a validation can report as missing. Anything else that it reports is a variable's name.
 */
const ADVICE_BY_MISSING: Record<string, string> = {
  provider: 'Choose a provider.',
  model: 'Choose a model.',
  region: 'Give the AWS region, such as eu-west-1.',
  'a running worker': "No worker serves this pool. Check the pool's name, or start a worker for it.",
  "an application's own model": 'Only an application that hosts the worker can supply this model.',
};

/** Puts a model's id in the form. It is undefined if the caller may not edit the form. */
type ModelChooser = ((model: string) => void) | undefined;

interface ProviderStatusProps {
  pool: string;
  /** What the form shows, whether it is saved or not. */
  texts: SettingTexts;
  onChooseModel: ModelChooser;
}

/**
 * Says whether the pool's workers can use the provider and model in the settings form.
 * Each worker asks the provider itself.
 */
export function ProviderStatus({ pool, texts, onChooseModel }: ProviderStatusProps): ReactNode {
  const choice = choiceJsonOf(texts);
  const debouncedChoice = useDebounced(choice);
  const { data, error } = useLiveQuery({ pollMs: POLL_INTERVAL_MS }, [pool, debouncedChoice], async () => {
    const validation = await client.settings.validate(pool, JSON.parse(debouncedChoice) as object);
    return { choice: debouncedChoice, validation };
  });

  // The result for an earlier choice says nothing about the current choice.
  const currentValidation = data?.choice === choice ? data.validation : undefined;
  const currentError = debouncedChoice === choice ? error : undefined;
  return (
    <div className="provider-status" role="status" aria-label="Status of the provider">
      {currentError ? (
        <Callout tone="bad">{currentError.message}</Callout>
      ) : (
        <ValidationResult validation={currentValidation} onChooseModel={onChooseModel} />
      )}
      <datalist id={MODEL_LIST_ID}>
        {data?.validation.models?.map((id) => (
          <option key={id} value={id} />
        ))}
      </datalist>
    </div>
  );
}

/** The provider, model and region that are filled in, as JSON text, so that two choices can be compared. */
function choiceJsonOf({ provider, model, region }: SettingTexts): string {
  return JSON.stringify({
    provider: provider || undefined,
    model: model?.trim() || undefined,
    region: region?.trim() || undefined,
  });
}

/** The text as it was when it last stopped changing. */
function useDebounced(text: string): string {
  const [debouncedText, setDebouncedText] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setDebouncedText(text), DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return debouncedText;
}

function ValidationResult({
  validation,
  onChooseModel,
}: {
  validation: Validation | undefined;
  onChooseModel: ModelChooser;
}): ReactNode {
  if (!validation) return <Callout tone="neutral">Checking the provider…</Callout>;

  const { valid, provider, missing, workers, problem, warning, models } = validation;
  if (problem) {
    return (
      <Callout tone="bad">
        <Prose>{problem}</Prose>
      </Callout>
    );
  }

  if (valid && !warning) {
    const summary = `${formatCount(workers, 'worker')} can use ${provider}`;
    if (provider !== 'echo') return <Callout tone="good">{summary}.</Callout>;
    return (
      <Callout tone="neutral">
        {summary}, which is no real model. For Ollama, llama.cpp, LM Studio or vLLM, choose openai-compatible.
      </Callout>
    );
  }

  const forProvider = provider ? `, for ${provider}` : '';
  return (
    <Callout tone="attention">
      <p>{warning ?? `Missing: ${missing.join(', ')}${forProvider}.`}</p>
      {missing.map((name) => (
        <Advice key={name} missing={name} />
      ))}
      {models && onChooseModel && <ModelButtons models={models} onChoose={onChooseModel} />}
    </Callout>
  );
}

/** Says how to supply one thing that is missing. */
function Advice({ missing }: { missing: string }): ReactNode {
  if (ADVICE_BY_MISSING[missing]) return <p>{ADVICE_BY_MISSING[missing]}</p>;
  if (missing === 'WAKELINE_OPENAI_URL') return <ServerUrlAdvice />;
  return (
    <p>
      A key never goes through this page. Where the worker runs, use <code>wakeline secret set {missing}</code>.
    </p>
  );
}

function ServerUrlAdvice(): ReactNode {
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

function ModelButtons({ models, onChoose }: { models: string[]; onChoose: (model: string) => void }): ReactNode {
  if (models.length === 0) return <p>The provider lists no models. Download or load one there first.</p>;
  if (models.length > MAX_MODEL_BUTTONS) return <p>The field Model suggests those that the provider lists.</p>;
  return (
    <div className="actions">
      {models.map((id) => (
        <button key={id} type="button" onClick={() => onChoose(id)}>
          Use {id}
        </button>
      ))}
    </div>
  );
}
