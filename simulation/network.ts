import { WakelineError } from '@wakeline/domain';
import type { Random } from '../testing/random.js';
import type { Process, Scheduler } from './scheduler.js';
import type { Tally } from './tally.js';

const MAX_USUAL_DELAY_MS = 4;
/** Some delays end before any timeout, and some outlast every timeout. */
const DELAY_LIMITS_MS = [50, 50, 500, 500, 3000, 20_000];

/** The chance of each fault, for each message. */
export interface MessageFaults {
  loss: number;
  repeat: number;
  delay: number;
}

export const NO_MESSAGE_FAULTS: MessageFaults = { loss: 0, repeat: 0, delay: 0 };

/** When each copy of a message arrives. A lost message has no copies. */
export interface Fate {
  delaysMs: number[];
  isFaulty: boolean;
}

/** Carries messages between processes. It loses, repeats and delays them, and the delays reorder them. */
export class Network {
  faults = NO_MESSAGE_FAULTS;
  /** Until then NATS is away for everyone. */
  downUntilMs = 0;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly random: Random,
    private readonly tally: Tally,
  ) {}

  isOnline(process: Process): boolean {
    return this.scheduler.nowMs >= Math.max(this.downUntilMs, process.cutOffUntilMs);
  }

  drawFate(what: 'request' | 'acknowledgement'): Fate {
    const { random, faults, tally } = this;
    const usual = this.usualFate();
    if (random.chance(faults.loss)) {
      tally.countFault(`lost ${what}`);
      return { delaysMs: [], isFaulty: true };
    }
    if (random.chance(faults.delay)) {
      tally.countFault(`delayed ${what}`);
      return { delaysMs: [this.longDelayMs()], isFaulty: true };
    }
    // Only the first copy of an answer is ever read, so a second copy would test nothing.
    if (what === 'request' && random.chance(faults.repeat)) {
      tally.countFault('repeated request');
      return { delaysMs: [...usual.delaysMs, this.longDelayMs()], isFaulty: false };
    }
    return usual;
  }

  usualFate(): Fate {
    return { delaysMs: [this.random.next() * MAX_USUAL_DELAY_MS], isFaulty: false };
  }

  /** Sends a message from the present process. It is lost if its sender or its receiver is cut off. */
  send(to: Process, fate: Fate, receive: () => void): void {
    const { scheduler } = this;
    if (!this.isOnline(scheduler.current) || !this.isOnline(to)) return;
    for (const delayMs of fate.delaysMs) scheduler.schedule(to, delayMs, receive);
  }

  /** Has another process do some work, and brings back its answer. It throws `timeout` if no answer comes in time. */
  request<Answer>(
    to: Process,
    timeoutMs: number,
    work: () => Promise<Answer>,
    fate = this.drawFate('request'),
  ): Promise<Answer> {
    const from = this.scheduler.current;
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new WakelineError('timeout', `${to.name} did not answer`)), timeoutMs);
      const answerWith = (settle: () => void): void => {
        this.send(from, this.drawFate('acknowledgement'), () => {
          clearTimeout(timer);
          settle();
        });
      };
      this.send(to, fate, () => {
        work().then(
          (answer) => answerWith(() => resolve(answer)),
          (error: Error) => answerWith(() => reject(error)),
        );
      });
    });
  }

  private longDelayMs(): number {
    return this.random.next() * this.random.pick(DELAY_LIMITS_MS);
  }
}
