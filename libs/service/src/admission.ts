import { WakelineError } from '@wakeline/domain';

const MAX_IN_HAND = 4096;
const OVERLOADED_IN_HAND = 256;
const CALM_MS = 2000;

/**
 * Bounds the requests that a service has in hand. A burst may queue deeply. Once that queue overflows, the load is more
 * than we can serve, and a deep queue would only make every answer late: so it is kept short until refusals cease.
 */
export class Admission {
  inHand = 0;
  /** Made once, since under overload a refusal must cost next to nothing. */
  readonly refusal: WakelineError;
  private calmAtMs = 0;

  constructor(
    service: string,
    private readonly onRefusal: () => void,
  ) {
    const detail = `The ${service} service has more requests than it can serve; try again shortly`;
    this.refusal = new WakelineError('unavailable', detail, { reason: 'overloaded' });
  }

  /** A heartbeat gets the deep queue even under overload: were it turned away, a healthy agent would seem silent. */
  refuses(heartbeat: boolean, nowMs = performance.now()): boolean {
    const most = heartbeat ? 2 * MAX_IN_HAND : nowMs < this.calmAtMs ? OVERLOADED_IN_HAND : MAX_IN_HAND;
    if (this.inHand < most) return false;
    this.calmAtMs = nowMs + CALM_MS;
    this.onRefusal();
    return true;
  }

  async hold<T>(work: () => Promise<T>): Promise<T> {
    this.inHand++;
    try {
      return await work();
    } finally {
      this.inHand--;
    }
  }
}
