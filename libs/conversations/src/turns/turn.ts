import { context, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { canonicalJson, sliceText, isError, parseTraceparent, whyNoImages } from '@wakeline/domain';
import type { ConversationSummary, TurnGrant, McpTools, Message } from '@wakeline/domain';
import { PromptRefusedError, type Meter, type PoolSettings } from '@wakeline/models';
import { abortable, withDeadline } from '@wakeline/sdk';
import { AgentError, elapsedMs, logAgentError, type Lease, type WorkerContext } from '@wakeline/worker';
import type { AgentPool } from '../agents/agent-pool.js';
import type { ConversationAgent } from '../agents/conversation-agent.js';
import { DraftWriter } from './draft-writer.js';
import { ModelCall, type ModelCallInput } from './model-call.js';
import type { ReplySaver } from './reply-saver.js';
import { runToolCall } from './run-tool-call.js';
import type { TurnReport } from './turn-report.js';

const MAX_ERROR_CHARS = 1024;
/**
 * Registering an agent takes a dozen requests, which would compete with the reply's first chunk. So the registration
 * waits for that chunk, but no longer than this.
 */
const MAX_REGISTRATION_DELAY_MS = 100;

export interface TurnDependencies extends WorkerContext {
  pool: AgentPool;
  settings: PoolSettings;
  saver: ReplySaver;
  meter: Meter;
  recentMessagesOf(conversationId: string): readonly Message[];
  getChunkIntervalMs(): number;
}

/**
 * A worker's work on a conversation's turn under one lease: it runs any tool calls that are waiting, calls the model,
 * and saves the reply or the error.
 *
 * A reply that asks for tools also ends the lease. The turn is then claimed again, and a new `Turn` runs those calls.
 */
export class Turn {
  private readonly draft: DraftWriter;
  private readonly report: TurnReport = { outcome: 'completed' };
  /** How many messages the conversation has. Each tool result adds one. */
  private messageCount: number;

  constructor(
    private readonly dependencies: TurnDependencies,
    private readonly conversation: ConversationSummary,
    private readonly grant: TurnGrant,
    private readonly lease: Lease,
  ) {
    this.draft = new DraftWriter(dependencies.client, lease, () => dependencies.getChunkIntervalMs());
    this.messageCount = conversation.messageCount;
  }

  async run(): Promise<void> {
    const { pool, saver } = this.dependencies;
    const { conversation, grant, lease, draft, report } = this;
    const startedMs = performance.now();
    const agent = pool.acquire(conversation, draft.chunkWritten.wait(MAX_REGISTRATION_DELAY_MS));

    // The turn's spans join the trace of the request that sent the message.
    const senderSpan = parseTraceparent(grant.traceparent);
    const traceContext = senderSpan ? trace.setSpanContext(ROOT_CONTEXT, senderSpan) : ROOT_CONTEXT;

    // With no timeout, `withDeadline` only combines the signals.
    const failure = await context.with(traceContext, () =>
      withDeadline(Infinity, [lease.signal, agent.ended.signal], (signal) => this.tryToAnswer(agent, signal)),
    );
    report.durationMs = elapsedMs(startedMs);
    await draft.close();
    if (failure && !lease.signal.aborted) this.recordFailure(failure);

    const markUnsaved = (): void => {
      agent.hasUnsavedReply = true;
    };
    const reply = { lease, turn: grant.turn, draft, report };
    const isSaved = await context.with(traceContext, () => saver.save(reply, markUnsaved));
    this.logEnd(isSaved, failure);
    agent.hasUnsavedReply = false;

    // After an abort or a takeover, the agent's history may be out of date, and its model call may not have ended.
    if (!isSaved || failure?.reason === 'CREATION_FAILED') void pool.dispose(conversation.id, 'its turn was cut short');
    pool.release(conversation.id, agent);
  }

  /** Never throws. Returns the error if the turn failed, or `undefined` if the model gave text or tool calls. */
  private async tryToAnswer(agent: ConversationAgent, signal: AbortSignal): Promise<AgentError | undefined> {
    try {
      // The model need not wait for the agent's registration, but a registration that fails ends the turn.
      const registrationFailed = new AbortController();
      agent.registered.catch((error: unknown) => registrationFailed.abort(error));
      await withDeadline(Infinity, [signal, registrationFailed.signal], (eitherSignal) =>
        this.answer(agent, eitherSignal),
      );
      await abortable(agent.registered, signal).catch((error: unknown) => {
        if (!signal.aborted) throw error;
      });

      const hasReply = this.draft.text || this.report.calls;
      return hasReply ? undefined : emptyReplyErrorOf(this.report.finishReason);
    } catch (cause) {
      const agentEnded = agent.ended.signal;
      if (agentEnded.aborted) {
        const message = `The conversation's agent was ended: ${String(agentEnded.reason)}`;
        return new AgentError('MESSAGE_PROCESSING_FAILED', message);
      }
      return AgentError.from(cause, 'MESSAGE_PROCESSING_FAILED', 'The message could not be answered');
    }
  }

  private async answer(agent: ConversationAgent, signal: AbortSignal): Promise<void> {
    const { pool, settings, meter } = this.dependencies;
    const { conversation, grant } = this;

    const poolSettings = await settings.getForRevision(grant.settingsRevision, { signal, retryMs: Infinity });
    const chosen = await settings.chooseModel(poolSettings);
    agent.modelFingerprint ??= chosen.fingerprint;
    pool.setCurrentModel(chosen.fingerprint);

    let history = await this.loadHistory(agent, poolSettings.contextTokens, signal);
    const userMessage = history.find(({ index }) => index === grant.turn);
    const tuning = { ...poolSettings, ...userMessage?.settings };
    // A conversation that `serves` another entity is a writing task, such as feedback on a screenshot.
    if (conversation.serves && userMessage?.images) {
      const problem = whyNoImages(chosen.provider, poolSettings.takesImages);
      if (problem) throw new AgentError('INITIALIZATION_FAILED', problem);
    }

    await this.refreshTools(agent, signal);
    await this.runOpenCalls(agent, history, signal);
    // Tool results add messages, and the user's message may ask for a larger context than the pool's.
    if (conversation.calls.length > 0 || tuning.contextTokens > poolSettings.contextTokens) {
      history = await this.loadHistory(agent, tuning.contextTokens, signal);
    }

    const persona = await this.loadPersona(signal);
    const input: ModelCallInput = {
      conversationId: conversation.id,
      grant,
      history,
      chosen,
      opener: meter.openerFor({ conversation: conversation.id, lease: this.lease.id }),
      tuning,
      persona,
      offeredTools: agent.toolbox.listTools(conversation.permissions),
      listAllTools: () => agent.toolbox.listTools(),
    };
    await new ModelCall(input, this.draft, this.report).run(signal);
  }

  private async loadHistory(agent: ConversationAgent, contextTokens: number, signal: AbortSignal): Promise<Message[]> {
    const recentMessages = this.dependencies.recentMessagesOf(this.conversation.id);
    const request = { turn: this.grant.turn, messageCount: this.messageCount, contextTokens, recentMessages };
    try {
      return await agent.history.load(request, signal);
    } catch (cause) {
      // If a failed registration aborted the query, that failure is the one to report.
      if (signal.reason instanceof AgentError) throw signal.reason;
      throw AgentError.from(cause, 'LOAD_FAILED', "The conversation's history could not be read");
    }
  }

  private async refreshTools(agent: ConversationAgent, signal: AbortSignal): Promise<void> {
    const { permissions } = this.conversation;
    if (permissions.length > 0) {
      const haveToolsChanged = await abortable(agent.toolbox.refreshServerTools(permissions), signal);
      if (haveToolsChanged) agent.updateRegistry();
    }
    await this.recordMcpTools(agent.toolbox.listMcpToolNames(), signal);
  }

  /**
   * The conversation stores the names of its MCP tools, so that other agents can find it by them while it has no agent.
   */
  private async recordMcpTools(mcpTools: McpTools, signal: AbortSignal): Promise<void> {
    const { id, mcpTools: recordedTools = {} } = this.conversation;
    if (canonicalJson(mcpTools) === canonicalJson(recordedTools)) return;
    await this.dependencies.client.conversations.discover(id, { lease: this.lease.id, mcpTools }, { signal });
  }

  /** Runs the tool calls of the model's last reply, in order. Each result is in the log before the next call begins. */
  private async runOpenCalls(agent: ConversationAgent, history: Message[], signal: AbortSignal): Promise<void> {
    const { conversations } = this.dependencies.client;
    const { id, calls } = this.conversation;
    const { lease } = this.grant;

    for (const callAtClaim of calls) {
      // Since the claim, another worker may have taken over, or a person may have taken the permission away.
      const { entity: current } = await conversations.heartbeat(id, { lease }, { signal });
      const openCall = current.calls.find(({ call }) => call === callAtClaim.call) ?? callAtClaim;

      const result = await runToolCall(openCall, history, agent.toolbox, { lease, signal });
      const { entity: updated } = await conversations.result(id, { lease, call: openCall.call, ...result }, { signal });
      this.messageCount = updated.messageCount;
    }
  }

  /** Reads the persona's current system instruction. A conversation holds no copy of it. */
  private async loadPersona(signal: AbortSignal): Promise<string | undefined> {
    const personaId = this.conversation.persona;
    if (!personaId) return undefined;

    try {
      const persona = await this.dependencies.client.personas.get(personaId, {}, { signal });
      return persona.prompt;
    } catch (error) {
      if (!isError(error, 'not_found')) throw error;
      throw new AgentError('INITIALIZATION_FAILED', `Its persona, ${personaId}, was deleted`);
    }
  }

  private recordFailure(failure: AgentError): void {
    const { report } = this;
    logAgentError(this.dependencies.logger, this.conversation.id, 'answer a message', failure);
    report.outcome = this.draft.text ? 'interrupted' : 'failed';
    report.error = { reason: failure.reason, message: sliceText(failure.message, 0, MAX_ERROR_CHARS) };

    // Later prompts leave out a user's message that failed with this reason, since the provider would refuse it again.
    // `keepsMessage` says that the message was not the cause, and stays.
    if (failure.reason === 'MESSAGE_PROCESSING_FAILED' && !(failure instanceof PromptRefusedError)) {
      report.keepsMessage = true;
    }
  }

  private logEnd(isSaved: boolean, failure: AgentError | undefined): void {
    const { outcome, model, inputTokens, outputTokens, durationMs, calls } = this.report;
    const fields = {
      conversation: this.conversation.id,
      turn: this.grant.turn,
      model,
      inputTokens,
      outputTokens,
      durationMs,
      outcome: isSaved ? outcome : 'left',
    };
    this.dependencies.logger.info(fields, calls && !failure ? 'ended a step' : 'ended a turn');
  }
}

function emptyReplyErrorOf(finishReason: string | undefined): AgentError {
  if (finishReason === 'content-filter') {
    return new PromptRefusedError("The provider's content filter blocked the reply");
  }

  const advice =
    finishReason === 'length'
      ? 'It reached its limit of tokens first: raise maxOutputTokens or the budget, or lower reasoningEffort'
      : 'You can retry';
  return new AgentError('MESSAGE_PROCESSING_FAILED', `The model gave no text (${finishReason}). ${advice}`);
}
