import type { ReactNode } from 'react';
import type { PersonaSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { createId } from '../api/create-id.js';
import { useCallerName } from '../api/session.js';
import { useEntityList } from '../api/use-entity-list.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { DeleteButton } from '../ui/delete-button.js';
import { ListDetailLayout } from '../conversations/list-detail-layout.js';
import { Markdown } from '../conversations/markdown.js';
import { WritingTaskProgress } from '../conversations/streaming-reply.js';
import { usePastTime } from '../routing/moment.js';
import { navigateTo } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { CommandButton } from '../ui/buttons.js';
import { Callout, ErrorCallout } from '../ui/callout.js';
import { Card } from '../ui/card.js';
import { EmptyState } from '../ui/empty-state.js';
import { formatCount } from '../ui/format.js';
import { PropertyList } from '../ui/property-list.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { PersonaForm } from './persona-form.js';

/** The tab for personas, the characters that a model can play in a chat or when it gives feedback. */
export function PersonasTab(): ReactNode {
  const { id } = useRoute();
  const list = useEntityList<PersonaSummary>('persona');
  return (
    <ListDetailLayout
      list={list}
      titleOf={({ name }) => name}
      captionOf={({ attributes }) => formatCount(Object.keys(attributes).length, 'attribute')}
      emptyState={
        <EmptyState cliCommand="wakeline persona create ada --name Ada">There are no personas yet.</EmptyState>
      }
    >
      {id ? <PersonaDetail id={id} /> : <PersonaForm />}
    </ListDetailLayout>
  );
}

function PersonaDetail({ id }: { id: string }): ReactNode {
  const at = usePastTime();
  const query = useLiveQuery({ kind: 'persona', id }, [], (freshness) => client.personas.get(id, { ...freshness, at }));
  return <WhenLoaded query={query}>{(persona) => <LoadedPersona persona={persona} />}</WhenLoaded>;
}

function LoadedPersona({ persona }: { persona: PersonaSummary }): ReactNode {
  // A persona has a `conversation` only while a model is writing its backstory.
  const { name, attributes, backstory, conversation, error, pool, owner } = persona;
  const isOwner = useCallerName() === owner;
  return (
    <>
      {error && <ErrorCallout>{error}</ErrorCallout>}
      {!isOwner && <Callout tone="neutral">Only its owner, {owner}, can chat with it or ask it for feedback.</Callout>}
      <Card title={name} actions={<PersonaButtons persona={persona} isOwner={isOwner} />}>
        <PropertyList properties={attributes} />
        <div className="padded">
          {conversation ? (
            <WritingTaskProgress conversationId={conversation} pool={pool} />
          ) : (
            <Markdown>{backstory || '*No backstory yet.*'}</Markdown>
          )}
        </div>
      </Card>
      <PersonaForm persona={persona} />
    </>
  );
}

function PersonaButtons({ persona, isOwner }: { persona: PersonaSummary; isOwner: boolean }): ReactNode {
  const { id, name, backstory, conversation, pool } = persona;
  const beginChat = async (): Promise<void> => {
    const { entity } = await client.conversations.create(createId('chat'), { persona: id, pool });
    navigateTo(`conversations/${entity.id}`);
  };
  return (
    <>
      {isOwner && (
        <CommandButton requires="conversation.create" onPress={beginChat}>
          Chat
        </CommandButton>
      )}
      <CommandButton
        requires="persona.backstory"
        disabled={Boolean(conversation)}
        confirmText={
          backstory ? `Have a model write a new backstory for ${name}, in place of the present one?` : undefined
        }
        noteLabel="What the story should have in it"
        onPress={(hint) => client.personas.backstory(id, { hint })}
      >
        {backstory ? 'Replace its backstory' : 'Write its backstory'}
      </CommandButton>
      <DeleteButton kind="persona" />
    </>
  );
}
