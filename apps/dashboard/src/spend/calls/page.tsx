import type { ReactNode } from 'react';
import { formatUsd, type CallSummary } from 'wakeline/browser';
import { client } from '../../api/client.js';
import { useLiveQuery } from '../../api/use-live-query.js';
import { HistoryCard } from '../../audit/entity-cards.js';
import { usePastTime } from '../../routing/moment.js';
import { hrefTo } from '../../routing/navigation.js';
import { callerNameOf } from '../../ui/caller.js';
import { Callout, ErrorCallout } from '../../ui/callout.js';
import { Card } from '../../ui/card.js';
import { formatCount, formatDuration, formatNumber, formatTime } from '../../ui/format.js';
import { PageHead } from '../../ui/page-head.js';
import { PropertyList } from '../../ui/property-list.js';
import { WhenLoaded } from '../../ui/when-loaded.js';
import { describeRates } from '../prices/describe.js';
import { CallBadge, describeCost, hasUsage } from './outcome.js';
import { TranscriptCard } from './transcript-card.js';

/** One model call's page: its prompt and reply, what it cost, and whom it was for. */
export function CallPage({ id }: { id: string }): ReactNode {
  const at = usePastTime();
  const query = useLiveQuery({ kind: 'call', id }, [], (freshness) => client.calls.get(id, { ...freshness, at }));
  const call = query.data;
  return (
    <>
      <PageHead
        title={call?.model ?? id}
        parent={{ name: 'Calls', path: 'calls' }}
        afterTitle={call && <CallBadge call={call} />}
      />
      <WhenLoaded query={query}>{(loadedCall) => <CallDetails call={loadedCall} />}</WhenLoaded>
    </>
  );
}

function CallDetails({ call }: { call: CallSummary }): ReactNode {
  const { id, reason, estimated, unconfirmedUsd } = call;
  return (
    <>
      {reason && <ErrorCallout>{reason}</ErrorCallout>}
      {estimated && (
        <Callout tone="attention">
          The provider gave no count, so the tokens and the cost are estimates.
          {unconfirmedUsd > 0 &&
            ` Budgets count ${formatUsd(unconfirmedUsd)} more, in case the provider has billed that.`}{' '}
          An admin can give the provider's figures with <code>wakeline call correct</code>.
        </Callout>
      )}
      <div className="columns">
        <div>
          <UsageCard call={call} />
          <AboutCard call={call} />
        </div>
        <div>
          <TranscriptCard call={call} />
          <HistoryCard kind="call" id={id} />
        </div>
      </div>
    </>
  );
}

function UsageCard({ call }: { call: CallSummary }): ReactNode {
  const { outcome, price, maxOutputTokens, limitedBy, webSearches } = call;
  const inputParts = { cached: call.cachedTokens, 'written to the cache': call.cacheWriteTokens };
  const usage = {
    Cost: <strong>{describeCost(call)}</strong>,
    Input: describeTokens(call.inputTokens, { ...inputParts, audio: call.audioInputTokens }),
    Output: describeTokens(call.outputTokens, {
      reasoning: call.reasoningTokens,
      audio: call.audioOutputTokens,
      image: call.imageOutputTokens,
    }),
    'Web searches': webSearches ? formatNumber(webSearches) : undefined,
  };
  const noUsage = { Cost: outcome === null ? 'Not known until the call ends' : 'Nothing, as the call never went out' };

  const properties = {
    ...(hasUsage(call) ? usage : noUsage),
    Price: price && (
      <>
        {describeRates(price)}
        <div className="detail">{price.id === null ? 'It comes with Wakeline' : `An admin set it as ${price.id}`}</div>
      </>
    ),
    "Reply's limit": maxOutputTokens !== undefined && (
      <>
        {formatCount(maxOutputTokens, 'token')}
        {limitedBy && `, set by ${limitedBy}`}
      </>
    ),
  };
  return (
    <Card title="Usage">
      <PropertyList properties={properties} />
    </Card>
  );
}

/** Such as "1,200 tokens (1,000 cached)". */
function describeTokens(count: number, parts: Record<string, number | undefined>): string {
  const details = Object.entries(parts).flatMap(([name, part]) => (part ? `${formatNumber(part)} ${name}` : []));
  return formatCount(count, 'token') + (details.length > 0 ? ` (${details.join(', ')})` : '');
}

function AboutCard({ call }: { call: CallSummary }): ReactNode {
  const { id, agent, owner, labels, run, board, item, provider, operation, status, tools, startedAt, durationMs } =
    call;
  const properties = {
    Agent: agent && <a href={hrefTo(`agents/${agent}`)}>{agent}</a>,
    Labels: labels.length > 0 && <Tags texts={labels} />,
    Owner: callerNameOf({ authid: owner }),
    Run: run && <a href={hrefTo(`runs/${run}`)}>{run}</a>,
    Item: board && item && <a href={hrefTo(`boards/${board}`, { item })}>{`#${item} of ${board}`}</a>,
    Provider: `${provider}, ${operation}`,
    'HTTP status': status,
    'Asked for': tools.length > 0 && <Tags texts={tools} />,
    Began: <time dateTime={startedAt}>{formatTime(startedAt)}</time>,
    Took: durationMs !== undefined && formatDuration(durationMs),
    Id: <code>{id}</code>,
  };
  return (
    <Card title="About">
      <PropertyList properties={properties} />
    </Card>
  );
}

function Tags({ texts }: { texts: string[] }): ReactNode {
  return texts.map((text, index) => (
    <span key={index} className="tag">
      {text}
    </span>
  ));
}
