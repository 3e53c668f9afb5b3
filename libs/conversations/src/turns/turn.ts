import { context, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { canonical, cutText, isError, spanOf, whyNoImages } from '@wakeline/domain';
import type { ConversationSummary, Grant, McpTools, Message } from '@wakeline/domain';
import { PromptRefused, type PoolSettings } from '@wakeline/models';
import { abortable, withDeadline } from '@wakeline/sdk';
import { AgentError, elapsedMs, logError, type Lease, type WorkerContext } from '@wakeline/worker';
import { type ConversationAgent } from '../agents/conversation-agent.js';
import type { AgentPool } from '../agents/pool.js';
import type { Tool } from '../tools/tool.js';
import { answer } from './answer.js';
import { runCall } from './calls.js';
import { DraftWriter } from './draft-writer.js';
import type { Report } from './report.js';
import type { Saver } from './saver.js';

const ERROR_CHARS = 1024;
/** Registering an agent takes a dozen requests, which would compete with the first token. They wait for it, but only so long. */
const FIRST_TOKEN_MS = 100;

export interface TurnParts extends WorkerContext {
  pool: AgentPool;
  settings: PoolSettings;
  saver: Saver;
  recentMessages(conversation: string): readonly Message[];
  gapMs(): number;
}

/** One turn on this worker, from its claim until it is saved, lost or given back. */
export class Turn {
  private readonly draft: DraftWriter;
  private readonly report: Report = { outcome: 'completed' };

  constructor(
    private readonly parts: TurnParts,
    private readonly conversation: ConversationSummary,
    private readonly grant: Grant,
    private readonly lease: Lease,
  ) {
    this.draft = new DraftWriter(parts.client, this.lease, () => parts.gapMs());
  }

  async run(): Promise<void> {
    const { pool, saver, logger } = this.parts;
    const { grant, lease, draft, report } = this;
    const { id } = this.conversation;
    const beganMs = performance.now();
    const agent = pool.acquire(this.conversation, draft.wrote.wait(FIRST_TOKEN_MS));
    const sent = spanOf(grant.traceparent);
    const within = sent ? trace.setSpanContext(ROOT_CONTEXT, sent) : ROOT_CONTEXT;
    const signals = [lease.signal, agent.ended.signal];
    const failure = await context.with(within, () =>
      withDeadline(Infinity, signals, (signal) => this.work(agent, signal)),
    );
    report.durationMs = elapsedMs(beganMs);
    await draft.close();
    if (failure && !lease.signal.aborted) {
      logError(logger, id, 'answer a message', failure);
      report.outcome = draft.text ? 'interrupted' : 'failed';
      report.error = { reason: failure.reason, message: cutText(failure.message, 0, ERROR_CHARS) };
      if (failure.reason === 'MESSAGE_PROCESSING_FAILED' && !(failure instanceof PromptRefused))
        report.keepsMessage = true;
    }
    const { turn } = grant;
    const reply = { lease, turn, draft, report };
    const saved = await context.with(within, () => saver.save(reply, () => (agent.unsaved = true)));
    const { outcome, model, inputTokens, outputTokens, durationMs } = report;
    const fields = { conversation: id, turn, model, inputTokens, outputTokens, durationMs };
    logger.info(
      { ...fields, outcome: saved ? outcome : 'left' },
      report.calls && !failure ? 'ended a step' : 'ended a turn',
    );
    agent.unsaved = false;
    // After an abort or a takeover its history and its model's call are in doubt.
    if (!saved || failure?.reason === 'CREATION_FAILED') void pool.dispose(id, 'its turn was cut short');
    pool.release(id, agent);
  }

  private async work(agent: ConversationAgent, signal: AbortSignal): Promise<AgentError | undefined> {
    try {
      // The model need not wait for the registry, but an agent that can't be made ends its turn.
      const unmade = new AbortController();
      agent.registered.catch((error: unknown) => unmade.abort(error));
      await withDeadline(Infinity, [signal, unmade.signal], (signal) => this.reply(agent, signal));
      await abortable(agent.registered, signal).catch((error: unknown) =>
        signal.aborted ? undefined : Promise.reject(error as Error),
      );
      return this.draft.text || this.report.calls ? undefined : noText(this.report.finishReason);
    } catch (cause) {
      const { aborted, reason } = agent.ended.signal as { aborted: boolean; reason: unknown };
      if (aborted)
        return new AgentError('MESSAGE_PROCESSING_FAILED', `The conversation's agent was ended: ${String(reason)}`);
      return AgentError.from(cause, 'MESSAGE_PROCESSING_FAILED', 'The message could not be answered');
    }
  }

  private async reply(agent: ConversationAgent, signal: AbortSignal): Promise<void> {
    const { pool, settings, client } = this.parts;
    const { id, calls, permissions, serves } = this.conversation;
    let { messageCount } = this.conversation;
    const { grant } = this;
    const given = await settings.at(grant.settingsRevision, { signal, retryMs: Infinity });
    const chosen = await settings.choose(given);
    agent.fingerprint ??= chosen.fingerprint;
    pool.renew(chosen.fingerprint);
    const load = (contextTokens: number): Promise<Message[]> =>
      agent.history
        .load({ turn: grant.turn, messageCount, contextTokens, recent: this.parts.recentMessages(id) }, signal)
        .catch((cause: unknown) => {
          throw signal.reason instanceof AgentError
            ? signal.reason
            : AgentError.from(cause, 'LOAD_FAILED', "The conversation's history could not be read");
        });
    let history = await load(given.contextTokens);
    const own = history.find(({ index }) => index === grant.turn);
    const tuning = { ...given, ...own?.settings };
    const blind = serves && own?.images && whyNoImages(chosen.provider, given.takesImages);
    if (blind) throw new AgentError('INITIALIZATION_FAILED', blind);
    const { toolbox } = agent;
    if (permissions.length > 0 && (await abortable(toolbox.connect(permissions), signal))) agent.noteActivity();
    await this.recordTools(toolbox.mcpTools(), signal);
    for (const claimed of calls) {
      const { lease } = grant;
      // Since the claim, another worker may have taken over, or a person may have taken the permission away.
      const { entity } = await client.conversations.heartbeat(id, { lease }, { signal });
      const open = entity.calls.find(({ call }) => call === claimed.call) ?? claimed;
      const result = await runCall(open, history, toolbox, { lease, signal });
      ({ messageCount } = (
        await client.conversations.result(id, { lease, call: open.call, ...result }, { signal })
      ).entity);
    }
    if (calls.length > 0 || tuning.contextTokens > given.contextTokens) history = await load(tuning.contextTokens);
    const persona = await this.persona(signal);
    const tools = { offered: toolbox.known(permissions), known: (): Tool[] => toolbox.known() };
    await answer({ conversation: id, grant, history, chosen, tuning, persona, tools }, this.draft, this.report, signal);
  }

  /** The conversation keeps the names, so that others find it by them while it has no agent. */
  private async recordTools(mcpTools: McpTools, signal: AbortSignal): Promise<void> {
    const { id, mcpTools: recorded = {} } = this.conversation;
    if (canonical(mcpTools) === canonical(recorded)) return;
    await this.parts.client.conversations.discover(id, { lease: this.lease.id, mcpTools }, { signal });
  }

  /** As it is now, so a conversation holds no copy of it. */
  private async persona(signal: AbortSignal): Promise<string | undefined> {
    const { persona: id } = this.conversation;
    try {
      return id ? (await this.parts.client.personas.get(id, {}, { signal })).prompt : undefined;
    } catch (error) {
      throw isError(error, 'not_found')
        ? new AgentError('INITIALIZATION_FAILED', `Its persona, ${id}, was deleted`)
        : error;
    }
  }
}

function noText(finishReason: string | undefined): AgentError {
  if (finishReason === 'content-filter') return new PromptRefused("The provider's content filter blocked the reply");
  const advice =
    finishReason === 'length'
      ? 'It reached its limit of tokens first: raise maxOutputTokens or the budget, or lower reasoningEffort'
      : 'You can retry';
  return new AgentError('MESSAGE_PROCESSING_FAILED', `The model gave no text (${finishReason}). ${advice}`);
}
