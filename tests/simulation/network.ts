import { WakelineError } from '@wakeline/domain';
import type { Random } from '../support/random.js';
import type { Process, Scheduler } from './scheduler.js';
import type { Statistics } from './statistics.js';

const MAX_NORMAL_DELAY_MS = 4;
/** Some delays end before any timeout, and some outlast every timeout. */
const DELAY_LIMITS_MS = [50, 50, 500, 500, 3000, 20_000];

/** The chance of each fault, for each message. */
export interface MessageFaultRates {
  loss: number;
  repeat: number;
  delay: number;
}

export const NO_MESSAGE_FAULTS: MessageFaultRates = { loss: 0, repeat: 0, delay: 0 };

/** What happens to one message. */
export interface Delivery {
  /** When each copy of the message arrives. A lost message has no copies. */
  delaysMs: number[];
  fault?: 'lost' | 'delayed' | 'repeated';
}

type MessageType = 'request' | 'acknowledgement';

/**
 * The simulator's stand-in for NATS. It loses, duplicates and delays messages at random, and the delays reorder them.
 */
export class Network {
  faultRates = NO_MESSAGE_FAULTS;
  /** Until this time, NATS is down for every process. */
  downUntilMs = 0;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly random: Random,
    private readonly statistics: Statistics,
  ) {}

  isOnline(process: Process): boolean {
    return this.scheduler.nowMs >= Math.max(this.downUntilMs, process.cutOffUntilMs);
  }

  drawDelivery(type: MessageType): Delivery {
    const { random, faultRates } = this;
    const normal = this.normalDelivery();
    if (random.chance(faultRates.loss)) return { delaysMs: [], fault: 'lost' };
    if (random.chance(faultRates.delay)) return { delaysMs: [this.drawLongDelayMs()], fault: 'delayed' };
    // Only the first copy of an answer is ever read, so a second copy would test nothing.
    if (type === 'request' && random.chance(faultRates.repeat)) {
      return { delaysMs: [...normal.delaysMs, this.drawLongDelayMs()], fault: 'repeated' };
    }
    return normal;
  }

  normalDelivery(): Delivery {
    return { delaysMs: [this.random.next() * MAX_NORMAL_DELAY_MS] };
  }

  /** Sends a message from the current process. The message is lost if its sender or its receiver is cut off. */
  send(to: Process, delivery: Delivery, receive: () => void): void {
    if (!this.canReach(to)) return;
    for (const delayMs of delivery.delaysMs) this.scheduler.schedule(to, delayMs, receive);
  }

  /**
   * Runs `work` in another process, and sends the answer back. It rejects with `timeout` if no answer comes in time.
   */
  request<Answer>(
    to: Process,
    timeoutMs: number,
    work: () => Promise<Answer>,
    delivery = this.drawDelivery('request'),
  ): Promise<Answer> {
    const from = this.scheduler.current;
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new WakelineError('timeout', `${to.name} did not answer`)), timeoutMs);
      const sendAnswer = (settle: () => void): void => {
        this.sendAndCount('acknowledgement', from, this.drawDelivery('acknowledgement'), () => {
          clearTimeout(timer);
          settle();
        });
      };
      this.sendAndCount('request', to, delivery, () => {
        work().then(
          (answer) => sendAnswer(() => resolve(answer)),
          (error: Error) => sendAnswer(() => reject(error)),
        );
      });
    });
  }

  /** A fault counts only if the message would otherwise have arrived. */
  private sendAndCount(type: MessageType, to: Process, delivery: Delivery, receive: () => void): void {
    if (delivery.fault && to.isAlive && this.canReach(to)) this.statistics.countFault(`${delivery.fault} ${type}`);
    this.send(to, delivery, receive);
  }

  private canReach(to: Process): boolean {
    return this.isOnline(this.scheduler.current) && this.isOnline(to);
  }

  private drawLongDelayMs(): number {
    return this.random.next() * this.random.pick(DELAY_LIMITS_MS);
  }
}
