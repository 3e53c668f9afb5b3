import type { ReactNode } from 'react';
import type { AgentSummary } from 'wakeline/browser';
import { DraftForm } from '../drafts/form.js';
import { useDraft, type Draft } from '../drafts/use-draft.js';
import { labelsOf } from '../fleet/search.js';
import { unlessMissing } from '../live/load.js';
import { go } from '../live/route.js';
import { client, useMay } from '../live/session.js';
import { Field, type Fields } from '../ui/actions.js';
import { parseJson } from '../ui/json.js';
import { notify } from '../ui/notices.js';
import { Card, Empty, Head } from '../ui/parts.js';

type Profile = Parameters<typeof client.agents.register>[1];

function parseLabels(text: string): Record<string, string> {
  const lines = text.split('\n').filter((line) => line.trim());
  return Object.fromEntries(
    lines.map((line) => {
      const [key = '', value] = line.split(/=(.*)/s);
      if (value === undefined) throw new Error(`A label must be key=value, and "${line.trim()}" has no "="`);
      return [key.trim(), value.trim()];
    }),
  );
}

function profileIn(field: Fields): Omit<Profile, 'name' | 'labels'> {
  const retireAfter = field('retireAfterSeconds');
  return {
    version: field('version'),
    capabilities: parseJson('The capabilities', field('capabilities') || '[]') as Profile['capabilities'],
    ephemeral: field('ephemeral') === 'on',
    retireAfterMs: retireAfter ? Math.round(Number(retireAfter) * 1000) : undefined,
  };
}

function ProfileFields({ draft }: { draft: Pick<Draft, 'text' | 'check' | 'values'> }): ReactNode {
  return (
    <>
      <Field label="Version" required {...draft.text('version')} />
      <Field label="Labels, one key=value a line">
        <textarea rows={3} {...draft.text('labels')} />
      </Field>
      <Field label="Capabilities, as JSON">
        <textarea rows={4} placeholder='[{"name": "search", "version": "1"}]' {...draft.text('capabilities')} />
      </Field>
      <Field label="Retire it some time after it ends" name="ephemeral" {...draft.check('ephemeral')} />
      {draft.values.ephemeral && (
        <Field
          label="Seconds until it is retired"
          type="number"
          min={0}
          step="any"
          placeholder="600"
          {...draft.text('retireAfterSeconds')}
        />
      )}
    </>
  );
}

/** Registers an agent again, which changes its profile and brings it back if it is retired. */
export function ProfileForm({ agent }: { agent: AgentSummary }): ReactNode {
  const { id, name, version, capabilities, ephemeral, retireAfterMs, retired } = agent;
  const draft = useDraft(`agent/${id}/profile`, {
    version,
    labels: labelsOf(agent).join('\n'),
    capabilities: capabilities.length > 0 ? JSON.stringify(capabilities, null, 2) : '',
    ephemeral: ephemeral ? 'on' : '',
    retireAfterSeconds: retireAfterMs === undefined ? '' : String(retireAfterMs / 1000),
  });
  const submit = async (field: Fields): Promise<void> => {
    // A label may hold line breaks or end in a space, which reading the field would change.
    const labels = draft.edited.includes('labels') ? parseLabels(field('labels')) : agent.labels;
    await client.agents.register(id, { name, labels, ...profileIn(field) });
    notify(`Registered ${id}`);
  };
  if (!useMay('agent.register')) return null;
  return (
    <details className="card" open={retired || undefined}>
      <summary className="pad">{retired ? 'Bring it back' : 'Change its version, labels or capabilities'}</summary>
      <DraftForm need="agent.register" label="Profile" {...{ draft, submit }}>
        <ProfileFields draft={draft} />
        <p className="muted">A process that attaches later registers its own profile in place of this one.</p>
        <button>Register again</button>
      </DraftForm>
    </details>
  );
}

export function RegisterPage(): ReactNode {
  const draft = useDraft('agent/new', {
    id: '',
    name: '',
    version: '1',
    labels: '',
    capabilities: '',
    ephemeral: '',
    retireAfterSeconds: '',
  });
  const submit = async (field: Fields): Promise<void> => {
    const id = field('id');
    // Registering would replace the profile of an agent that exists, which nobody means to do here.
    const isTaken = !Array.isArray(await client.agents.get(id).catch(unlessMissing));
    if (isTaken) throw new Error(`There already is an agent ${id}. Use another id, or change it on its own page`);
    const labels = parseLabels(field('labels'));
    await client.agents.register(id, { name: field('name') || id, labels, ...profileIn(field) });
    go(`agents/${id}`);
  };
  return (
    <>
      <Head title="Register an agent" parent={['Fleet', '']} />
      {useMay('agent.register') ? (
        <Card title="Profile">
          <DraftForm need="agent.register" label="Register an agent" {...{ draft, submit }}>
            <div className="fields">
              <Field label="Agent id" required {...draft.text('id')} />
              <Field label="Name, if other than the id" {...draft.text('name')} />
            </div>
            <ProfileFields draft={draft} />
            <button className="primary">Register</button>
          </DraftForm>
        </Card>
      ) : (
        <Empty>Your role can't register agents.</Empty>
      )}
    </>
  );
}
