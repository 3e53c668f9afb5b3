// The forms that register an agent. An agent's profile is what it registers with: its name, version, labels and
// capabilities, and whether it retires by itself.

import type { ReactNode } from 'react';
import type { AgentSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { ignoreNotFound } from '../api/errors.js';
import { useMayCommand } from '../api/permissions.js';
import { DraftForm } from '../drafts/draft-form.js';
import { useFormDraft, type FormDraft } from '../drafts/use-form-draft.js';
import { labelsOf } from '../fleet/search.js';
import { navigateTo } from '../routing/navigation.js';
import { Card } from '../ui/card.js';
import type { FieldReader } from '../ui/command-form.js';
import { EmptyState } from '../ui/empty-state.js';
import { Field } from '../ui/field.js';
import { PageHead } from '../ui/page-head.js';
import { parseJsonField } from '../ui/parse-json-field.js';
import { showToast } from '../ui/toasts.js';

/** For `split`. The group captures the rest of the text, so later equals signs stay in the value. */
const AT_FIRST_EQUALS_SIGN = /=(.*)/s;

type Profile = Parameters<typeof client.agents.register>[1];

/** The page for registering a new agent by hand. */
export function RegisterAgentPage(): ReactNode {
  const draft = useFormDraft('agent/new', {
    id: '',
    name: '',
    version: '1',
    labels: '',
    capabilities: '',
    ephemeral: '',
    retireAfterSeconds: '',
  });
  const mayRegister = useMayCommand('agent.register');
  return (
    <>
      <PageHead title="Register an agent" parent={{ name: 'Fleet', path: '' }} />
      {mayRegister ? (
        <Card title="Profile">
          <DraftForm requires="agent.register" label="Register an agent" draft={draft} onSubmit={registerNewAgent}>
            <div className="fields">
              <Field label="Agent id" required {...draft.inputProps('id')} />
              <Field label="Name, if other than the id" {...draft.inputProps('name')} />
            </div>
            <ProfileFields draft={draft} />
            <button className="primary">Register</button>
          </DraftForm>
        </Card>
      ) : (
        <EmptyState>Your role can't register agents.</EmptyState>
      )}
    </>
  );
}

async function registerNewAgent(readField: FieldReader): Promise<void> {
  const id = readField('id');
  // Registering would replace the profile of an agent that exists, which nobody means to do on this page.
  const existingAgent = await client.agents.get(id).catch(ignoreNotFound);
  if (existingAgent) throw new Error(`There already is an agent ${id}. Use another id, or change it on its own page`);

  const labels = parseLabels(readField('labels'));
  await client.agents.register(id, { name: readField('name') || id, labels, ...readProfileFields(readField) });
  navigateTo(`agents/${id}`);
}

/**
 * The form on an agent's page that registers it again. That changes its profile, and brings it back if it is retired.
 */
export function EditProfileForm({ agent }: { agent: AgentSummary }): ReactNode {
  const { id, name, version, capabilities, ephemeral, retireAfterMs, retired } = agent;
  const draft = useFormDraft(`agent/${id}/profile`, {
    version,
    labels: labelsOf(agent).join('\n'),
    capabilities: capabilities.length > 0 ? JSON.stringify(capabilities, null, 2) : '',
    ephemeral: ephemeral ? 'on' : '',
    retireAfterSeconds: retireAfterMs === undefined ? '' : String(retireAfterMs / 1000),
  });
  const mayRegister = useMayCommand('agent.register');
  if (!mayRegister) return null;

  const registerAgain = async (readField: FieldReader): Promise<void> => {
    // Parsing would change a label that has line breaks or ends in a space, so only edited labels are parsed.
    const labels = draft.editedFields.includes('labels') ? parseLabels(readField('labels')) : agent.labels;
    await client.agents.register(id, { name, labels, ...readProfileFields(readField) });
    showToast(`Registered ${id}`);
  };
  return (
    <details className="card" open={retired || undefined}>
      <summary className="padded">{retired ? 'Bring it back' : 'Change its version, labels or capabilities'}</summary>
      <DraftForm requires="agent.register" label="Profile" draft={draft} onSubmit={registerAgain}>
        <ProfileFields draft={draft} />
        <p className="muted">A process that attaches later registers its own profile in place of this one.</p>
        <button>Register again</button>
      </DraftForm>
    </details>
  );
}

/** The fields that both forms have. */
function ProfileFields({ draft }: { draft: Pick<FormDraft, 'inputProps' | 'checkboxProps' | 'values'> }): ReactNode {
  return (
    <>
      <Field label="Version" required {...draft.inputProps('version')} />
      <Field label="Labels, one key=value a line">
        <textarea rows={3} {...draft.inputProps('labels')} />
      </Field>
      <Field label="Capabilities, as JSON">
        <textarea rows={4} placeholder='[{"name": "search", "version": "1"}]' {...draft.inputProps('capabilities')} />
      </Field>
      <Field label="Retire it some time after it ends" name="ephemeral" {...draft.checkboxProps('ephemeral')} />
      {draft.values.ephemeral && (
        <Field
          label="Seconds until it is retired"
          type="number"
          min={0}
          step="any"
          placeholder="600"
          {...draft.inputProps('retireAfterSeconds')}
        />
      )}
    </>
  );
}

function readProfileFields(readField: FieldReader): Omit<Profile, 'name' | 'labels'> {
  const retireAfterSeconds = readField('retireAfterSeconds');
  return {
    version: readField('version'),
    capabilities: parseJsonField('The capabilities', readField('capabilities') || '[]') as Profile['capabilities'],
    ephemeral: readField('ephemeral') === 'on',
    retireAfterMs: retireAfterSeconds ? Math.round(Number(retireAfterSeconds) * 1000) : undefined,
  };
}

function parseLabels(text: string): Record<string, string> {
  const lines = text.split('\n').filter((line) => line.trim());
  return Object.fromEntries(lines.map(parseLabel));
}

function parseLabel(line: string): [key: string, value: string] {
  const [key = '', value] = line.split(AT_FIRST_EQUALS_SIGN);
  if (value === undefined) throw new Error(`A label must be key=value, and "${line.trim()}" has no "="`);
  return [key.trim(), value.trim()];
}
