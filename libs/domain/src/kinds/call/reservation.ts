// Works out a call's limit on output tokens, and what each of its caps must set aside for it.
import { formatUsd, quote, refuse, subtractAmount, toUsd, type Amount, type Refusal } from '../../core/index.js';
import { fitsInto, limitOf, type Cap } from '../account/cap.js';
import type { Balance } from '../account/state.js';
import { costOf, outputTokensFor, worstTariffOf, type Tariff } from '../price/tariff.js';
import type { CallData } from './events.js';
import type { Demand } from './inputs.js';

/** The reason of a refusal that will pass once other calls have ended. */
export const BUDGET_BUSY = 'budget_busy';
/** The reasons for which a cap refuses a call, and would refuse it again. */
export const CAP_REFUSAL_REASONS = ['budget_spent', 'no_price', 'no_bound'];

/** @limit money The output tokens of a request that sets no limit of its own, under a budget. */
const DEFAULT_OUTPUT_LIMIT = 32_768;
/** A request with no limit waits for other calls, rather than be cut shorter than this while money is left. */
const MIN_SHARED_OUTPUT_LIMIT = 4096;
/** A model that is sent no limit keeps to its own limit, which is below this many tokens. */
export const MAX_REPLY_TOKENS = 131_072;
/** What a cap that is not hard expects of a reply with no limit. */
const TYPICAL_REPLY_TOKENS = 4096;

export interface CapBalance extends Balance {
  cap: Cap;
}

export interface PricedDemand extends Demand {
  model: string;
  tariff: Tariff | undefined;
}

export type Reservation = Pick<CallData<'opened'>, 'maxOutputTokens' | 'limitedBy' | 'holds'>;

/** A refusal, with the cap that has caused it. */
export type CapRefusal = Refusal & { balance: CapBalance };

/** One cap's view of a call: what the call costs with a given limit, and what the cap has room for. */
class CapOffer {
  /** What is left of the cap, and what is left once the holds of other calls are taken off too. */
  readonly left: Amount;
  readonly free: Amount;
  private readonly inputTokens: number;
  private readonly tariff: Tariff | undefined;

  constructor(
    readonly balance: CapBalance,
    private readonly demand: PricedDemand,
  ) {
    this.left = subtractAmount(limitOf(balance.cap), balance.spent);
    this.free = subtractAmount(this.left, balance.held);
    this.inputTokens = balance.cap.isHard ? maxInputTokensOf(demand) : demand.estimatedInputTokens;
    this.tariff = demand.tariff && worstTariffOf(demand.tariff, this.inputTokens);
  }

  costWith(outputLimit: number): Amount {
    return costOf({ inputTokens: this.inputTokens, outputTokens: outputLimit * this.demand.replies }, this.tariff);
  }

  /** The limit that this cap wants the request to have, or infinity if the request can stay as it is. */
  get outputLimit(): number {
    const { outputLimit: askedLimit, minOutputLimit } = this.demand;
    const affordable = this.outputLimitWithin(this.left);
    if (askedLimit !== undefined) return affordable < askedLimit ? affordable : Infinity;
    if (!this.balance.cap.isHard) return affordable < MAX_REPLY_TOKENS ? affordable : Infinity;

    // Most of a hold comes back. So each call takes only a share of the room, and leaves some for the calls after it.
    const share = Math.floor(this.outputLimitWithin(this.free) / (this.balance.holdCount + 2));
    const wanted = Math.min(Math.max(share, MIN_SHARED_OUTPUT_LIMIT), DEFAULT_OUTPUT_LIMIT);
    return Math.min(Math.max(wanted, minOutputLimit), affordable);
  }

  private outputLimitWithin(room: Amount): number {
    const rest = subtractAmount(room, this.costWith(0));
    if (rest.nanoUsd < 0 || rest.tokens < 0) return 0;
    const paidTokens = this.tariff ? outputTokensFor(rest.nanoUsd, this.tariff) : Infinity;
    return Math.floor(Math.min(paidTokens, rest.tokens) / this.demand.replies);
  }
}

export function planReservation(demand: PricedDemand, balances: readonly CapBalance[]): Reservation | CapRefusal {
  const offers = balances.map((balance) => new CapOffer(balance, demand));
  for (const offer of offers) {
    const refusal = refuseIfNoBound(demand, offer.balance.cap) ?? refuseIfSpent(demand, offer);
    if (refusal) return { ...refusal, balance: offer.balance };
  }

  const [tightest] = offers
    .filter(({ outputLimit }) => outputLimit < Infinity)
    .sort((a, b) => a.outputLimit - b.outputLimit);
  const maxOutputTokens = tightest?.outputLimit;
  const heldOutputTokens = maxOutputTokens ?? demand.outputLimit ?? TYPICAL_REPLY_TOKENS;

  const busy = offers.find((offer) => !fitsInto(offer.costWith(heldOutputTokens), offer.free));
  if (busy) {
    return {
      ...refuse(BUDGET_BUSY, `Other calls hold what is left of ${busy.balance.cap.name}`),
      balance: busy.balance,
    };
  }
  const holds = offers.map((offer) => ({ cap: offer.balance.cap, amount: offer.costWith(heldOutputTokens) }));
  return { maxOutputTokens, limitedBy: tightest?.balance.cap.name, holds };
}

/** Whether a request gets all the output that it would get under a budget of any size. */
export function hasFullOutput({ maxOutputTokens }: Reservation): boolean {
  return maxOutputTokens === undefined || maxOutputTokens === DEFAULT_OUTPUT_LIMIT;
}

/** Some models take more than their listed context, so the context never lowers the bound of a request's own text. */
function maxInputTokensOf({ maxInputTokens, hiddenInput, tariff }: PricedDemand): number {
  return hiddenInput ? Math.max(maxInputTokens, tariff?.contextTokens ?? 0) : maxInputTokens;
}

function refuseIfNoBound(demand: PricedDemand, { isHard, limit, name }: Cap): Refusal | undefined {
  const { model, tariff, unbounded, hiddenInput } = demand;
  if (!isHard) return undefined;
  if (!tariff && limit.nanoUsd !== undefined) {
    return refuse(
      'no_price',
      `The model ${quote(model)} has no price, and ${name} is in dollars; use \`wakeline price set\``,
    );
  }
  if (unbounded) return refuse('no_bound', `The cost of ${unbounded} has no bound, so ${name} refuses it`);
  if (hiddenInput && !tariff?.contextTokens) {
    const advice = `give ${quote(model)} its contextTokens with \`wakeline price set\``;
    return refuse('no_bound', `The size of ${hiddenInput} is unknown, so ${name} refuses it; ${advice}`);
  }
  return undefined;
}

function refuseIfSpent({ minOutputLimit }: PricedDemand, offer: CapOffer): Refusal | undefined {
  const { left, balance } = offer;
  const need = offer.costWith(minOutputLimit);
  if (fitsInto(need, left)) return undefined;

  const describe = (amount: Amount): string =>
    need.tokens > left.tokens ? `${Math.max(0, amount.tokens)} tokens` : formatUsd(toUsd(Math.max(0, amount.nanoUsd)));
  const detail = `Only ${describe(left)} of ${balance.cap.name} is left, and the call needs room for ${describe(need)}`;
  return refuse('budget_spent', detail);
}
