import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, PROXY_CALL_HEADER } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { Random } from '../../support/random.js';
import { ADMIN_TOKEN } from '../../support/stack.js';
import type { Cluster } from '../cluster/cluster.js';
import type { BillEntry, ObservedSpender, Violation } from '../history.js';
import { readAllPages } from '../read-all-pages.js';
import { drawAnswer, drawRequest } from './proxy-requests.js';

const CLIENT_COUNT = 2;
const MAX_CALLS_AT_ONCE = 3;
const MIN_THINK_MS = 200;
const MAX_THINK_MS = 800;
const HANG_UP_CHANCE = 0.1;
const HANG_UP_AFTER_MS = 700;
const CALL_TIMEOUT_MS = 10_000;
const ADMIN_TIMEOUT_MS = 120_000;
/** Either budget may be the first to be used up, after about twenty calls. */
const BUDGET_CENTS = { min: 2, max: 5 };
const BUDGET_TOKENS = { min: 4000, max: 9000 };
/** An installation may have 1,000 budgets. In a very long run, each client stays with its last agent. */
const MAX_SPENDERS = 490;
const BUDGET_SPENT_STATUS = 402;
/** A fault can keep a call waiting for room, break the provider's reply, or take Wakeline away. */
const EXPECTED_STATUSES = [200, BUDGET_SPENT_STATUS, 429, 502, 503, 504];
/** Each prompt is unique, and names its agent. */
const PROMPT = /(spender-\d+-\d+) asks \d+/;

interface Spender {
  id: string;
  token: string;
  limits: { id: string; usd?: number; tokens?: number }[];
  wasRefused: boolean;
}

/**
 * The fault suite's load on the model proxies. Each client acts as one agent until a budget of that agent refuses a
 * call, and then as a new agent. No call is retried, and a client goes to a proxy whether or not it is ready.
 */
export class ProxyWorkload {
  /** While this is set, the clients begin nothing new. */
  isPaused = false;
  private isStopped = false;
  private promptCount = 0;
  private readonly spenders: Spender[] = [];
  private readonly callsByPrompt = new Map<string, string>();
  private readonly violations: Violation[] = [];
  private readonly clientLoops: Promise<void>[];

  private constructor(
    private readonly cluster: Cluster,
    private readonly admin: Client,
    seed: string,
  ) {
    const answers = new Random(`${seed} answers`);
    cluster.provider.answer = ({ limit }) => drawAnswer(limit, answers);
    this.clientLoops = Array.from({ length: CLIENT_COUNT }, (_, client) =>
      this.runClient(client, new Random(`${seed} spender ${client}`)).catch((error: unknown) => {
        this.violations.push({ rule: 'no answer', detail: `the proxies' client ${client}: ${messageOf(error)}` });
      }),
    );
  }

  static async start(cluster: Cluster, seed: string): Promise<ProxyWorkload> {
    const { port } = await cluster.loadBalancer.openLink(new Random(`${seed} spenders`));
    const admin = new Client({ url: `http://127.0.0.1:${port}`, token: ADMIN_TOKEN, retryMs: ADMIN_TIMEOUT_MS });
    return new ProxyWorkload(cluster, admin, seed);
  }

  /** Returns the answers that no fault explains. */
  async stop(): Promise<Violation[]> {
    this.isStopped = true;
    await Promise.all(this.clientLoops);
    return this.violations;
  }

  /** Puts each agent's part of the provider's bill beside what Wakeline says of the agent at a position of the log. */
  async readSpenders(minPosition: number): Promise<ObservedSpender[]> {
    const { admin } = this;
    const observed: ObservedSpender[] = [];
    for (const { id: agent, limits, wasRefused } of this.spenders) {
      const filter = { agent, minPosition };
      const calls = await readAllPages((cursor) => admin.calls.list({ ...filter, includeRefused: true, cursor }));
      const [spend = { costUsd: 0, unconfirmedUsd: 0 }] = (await admin.spend(filter)).items;
      const budgets = await Promise.all(
        limits.map(async (limit) => ({ ...(await admin.budgets.get(limit.id)), ...limit })),
      );
      observed.push({ id: agent, budgets, wasRefused, bill: this.billOf(agent), calls, spend });
    }
    return observed;
  }

  private billOf(agent: string): BillEntry[] {
    return this.cluster.provider.requestsWith(`${agent} asks`).map(({ json, inputTokens, outputTokens, costUsd }) => {
      const [prompt = ''] = PROMPT.exec(json) ?? [];
      return { call: this.callsByPrompt.get(prompt), inputTokens, outputTokens, costUsd };
    });
  }

  private async runClient(client: number, random: Random): Promise<void> {
    let spender: Spender | undefined;
    for (let round = 0; !this.isStopped; round++) {
      if (!this.isPaused) {
        const movesOn = spender?.wasRefused && this.spenders.length < MAX_SPENDERS;
        if (!spender || movesOn) spender = await this.createSpender(`spender-${client}-${round}`, random);
        if (spender) await this.callAtOnce(spender, random);
      }
      await sleep(random.between(MIN_THINK_MS, MAX_THINK_MS));
    }
  }

  /** Returns undefined if the token's secret was lost with an answer, since a secret is shown only once. */
  private async createSpender(id: string, random: Random): Promise<Spender | undefined> {
    const { token } = await this.admin.tokens.create(id, { role: 'agent' });
    if (!token) return undefined;

    const limits = [
      { id: `${id}-usd`, usd: random.between(BUDGET_CENTS.min, BUDGET_CENTS.max) / 100 },
      { id: `${id}-tokens`, tokens: random.between(BUDGET_TOKENS.min, BUDGET_TOKENS.max) },
    ];
    for (const { id: budget, ...limit } of limits) {
      await this.admin.budgets.set(budget, { ...limit, per: 'total', agent: id });
    }
    const spender = { id, token, limits, wasRefused: false };
    this.spenders.push(spender);
    return spender;
  }

  private async callAtOnce(spender: Spender, random: Random): Promise<void> {
    await Promise.all(Array.from({ length: random.between(1, MAX_CALLS_AT_ONCE) }, () => this.call(spender, random)));
  }

  private async call(spender: Spender, random: Random): Promise<void> {
    const prompt = `${spender.id} asks ${++this.promptCount}`;
    const { path, body } = drawRequest(prompt, random);
    const url = `http://127.0.0.1:${random.pick(this.cluster.proxies).port}/proxy/${path}`;
    const headers = { authorization: `Bearer ${spender.token}` };
    const signal = AbortSignal.timeout(random.chance(HANG_UP_CHANCE) ? HANG_UP_AFTER_MS : CALL_TIMEOUT_MS);

    // A fault or a hang-up can end a request at any point. The checks find out from the bill what became of its call.
    const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(body), signal }).catch(
      () => undefined,
    );
    if (!response) return;
    const call = response.headers.get(PROXY_CALL_HEADER);
    if (call) this.callsByPrompt.set(prompt, call);
    const text = await response.text().catch(messageOf);

    if (response.status === BUDGET_SPENT_STATUS) spender.wasRefused = true;
    if (!EXPECTED_STATUSES.includes(response.status)) {
      this.violations.push({ rule: 'unexpected answer of a proxy', detail: `${prompt}: ${response.status} ${text}` });
    }
  }
}
