import { useState, type ReactNode } from 'react';
import { PROVIDERS, type SettingsSummary } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { useAt, useRoute } from '../live/route.js';
import { client, useMay } from '../live/session.js';
import { Action, Field } from '../ui/actions.js';
import { counted } from '../ui/format.js';
import { notify } from '../ui/notices.js';
import { Callout, Card, Filter, Show } from '../ui/parts.js';

const TEXTS = { model: 'Model', region: 'Region, for Bedrock' };
const NUMBERS = {
  contextTokens: 'Tokens in a prompt',
  conversationTokens: 'Tokens for a conversation',
  ownerTokensPerDay: 'Tokens a day, for an owner',
  rateLimit: 'Tokens an hour, for an owner',
};
const SWITCHES = { autoRead: 'Read files', autoWrite: 'Write files', autoExecute: 'Run programs' };

type Name = Exclude<keyof SettingsSummary, 'id' | 'revision'>;
type Edits = Partial<Record<Name, string | boolean>>;

export function Pool(): ReactNode {
  const { at, pool: id = 'default' } = useRoute().params;
  const loaded = useLoad({ kind: 'settings', id }, [], (fresh) => client.settings.get(id, { ...fresh, at }));
  return (
    <Card title={`Provider of the pool ${id}`} tools={<Filter name="pool" label="Another pool" />}>
      <Show of={loaded}>{(settings) => <Editor key={`${id} ${at}`} settings={settings} />}</Show>
    </Card>
  );
}

/** Only what was edited is sent. A field that was emptied goes back to its default. */
async function save(id: string, edits: Edits): Promise<void> {
  const entries = Object.entries(edits) as [Name, string | boolean][];
  const given = entries.filter(([, value]) => value !== '');
  const only = entries.filter(([, value]) => value === '').map(([name]) => name);
  await client.settings.change(
    id,
    Object.fromEntries(given.map(([name, value]) => [name, name in NUMBERS ? Number(value) : value])),
  );
  if (only.length > 0) await client.settings.reset(id, { only });
  notify('The settings are saved');
}

function Editor({ settings }: { settings: SettingsSummary }): ReactNode {
  const [[edits, setEdits], may, at] = [useState<Edits>({}), useMay('admin'), useAt()];
  const shown = { ...settings, ...edits } as Edits;
  const edit = (more: Edits): void => setEdits({ ...edits, ...more });
  return (
    <div className="form">
      <fieldset className="fields" disabled={!may} aria-label="Model and budgets">
        <Field label="Provider">
          <select
            value={String(shown.provider ?? '')}
            onChange={({ target }) => edit({ provider: target.value, model: '' })}
          >
            <option value="">The worker's own</option>
            {PROVIDERS.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </Field>
        {Object.entries({ ...TEXTS, ...NUMBERS }).map(([name, label]) => (
          <Field
            key={name}
            {...{ label, type: name in NUMBERS ? 'number' : 'text', value: String(shown[name as Name] ?? '') }}
            onChange={({ target }) => edit({ [name]: target.value.trim() })}
          />
        ))}
      </fieldset>
      <small>A budget of 0 is no limit.</small>
      <fieldset disabled={!may}>
        <legend>Without approval, tools may</legend>
        {Object.entries(SWITCHES).map(([name, label]) => (
          <Field
            key={name}
            label={label}
            type="checkbox"
            checked={Boolean(shown[name as Name])}
            onChange={({ target }) => edit({ [name]: target.checked })}
          />
        ))}
      </fieldset>
      {!at && <Validity id={settings.id} shown={shown} />}
      <Action
        need="admin"
        className="primary"
        disabled={Object.keys(edits).length === 0}
        run={() => save(settings.id, edits).then(() => setEdits({}))}
      >
        Save
      </Action>
    </div>
  );
}

/** Of the form as it stands, before it is saved. */
function Validity({ id, shown: { provider, model, region } }: { id: string; shown: Edits }): ReactNode {
  const choice = Object.fromEntries(Object.entries({ provider, model, region }).filter(([, value]) => value));
  const validity = useLoad({ everyMs: 3000 }, [id, choice], () => client.settings.validate(id, choice));
  return (
    <Show of={validity}>
      {({ valid, provider, missing, workers }) =>
        valid ? (
          <Callout tone="good">{`${counted(workers, 'worker')} can use ${provider}.`}</Callout>
        ) : (
          <Callout tone="ask">
            Missing: {missing.join(', ')}. A key never goes through this page; see <code>wakeline secret set</code>.
          </Callout>
        )
      }
    </Show>
  );
}
