import { WakelineError } from '@wakeline/domain';
import type { Random } from '../support/random.js';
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

export interface Fate {
  /** When each copy of the message arrives. A lost message has no copies. */
  delaysMs: number[];
  fault?: 'lost' | 'delayed' | 'repeated';
}

type MessageType = 'request' | 'acknowledgement';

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

  drawFate(type: MessageType): Fate {
    const { random, faults } = this;
    const usual = this.usualFate();
    if (random.chance(faults.loss)) return { delaysMs: [], fault: 'lost' };
    if (random.chance(faults.delay)) return { delaysMs: [this.longDelayMs()], fault: 'delayed' };
    // Only the first copy of an answer is ever read, so a second copy would test nothing.
    if (type === 'request' && random.chance(faults.repeat))
      return { delaysMs: [...usual.delaysMs, this.longDelayMs()], fault: 'repeated' };
    return usual;
  }

  usualFate(): Fate {
    return { delaysMs: [this.random.next() * MAX_USUAL_DELAY_MS] };
  }

  /** Sends a message from the present process. It is lost if its sender or its receiver is cut off. */
  send(to: Process, fate: Fate, receive: () => void): void {
    if (!this.canReach(to)) return;
    for (const delayMs of fate.delaysMs) this.scheduler.schedule(to, delayMs, receive);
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
        this.sendAndCount('acknowledgement', from, this.drawFate('acknowledgement'), () => {
          clearTimeout(timer);
          settle();
        });
      };
      this.sendAndCount('request', to, fate, () => {
        work().then(
          (answer) => answerWith(() => resolve(answer)),
          (error: Error) => answerWith(() => reject(error)),
        );
      });
    });
  }

  /** A fault counts only if the message would otherwise have arrived. */
  private sendAndCount(type: MessageType, to: Process, fate: Fate, receive: () => void): void {
    if (fate.fault && to.isAlive && this.canReach(to)) this.tally.countFault(`${fate.fault} ${type}`);
    this.send(to, fate, receive);
  }

  private canReach(to: Process): boolean {
    return this.isOnline(this.scheduler.current) && this.isOnline(to);
  }

  private longDelayMs(): number {
    return this.random.next() * this.random.pick(DELAY_LIMITS_MS);
  }
}
