import { WakelineError } from '@wakeline/domain';

/** @limit load The requests in flight in one service. Further requests get 503. */
const MAX_IN_FLIGHT = 4096;
const MAX_IN_FLIGHT_WHEN_OVERLOADED = 256;
/** A service counts as overloaded until it has refused nothing for this long. */
const OVERLOAD_COOLDOWN_MS = 2000;

/**
 * Limits how many requests a service works on at once. A burst may queue deeply. Once that queue overflows, the service
 * has more load than it can serve, and a deep queue would only make every answer late. So the queue is kept short until
 * the refusals stop.
 */
export class Admission {
  inFlight = 0;
  /** The error is created once, because under overload a refusal must cost next to nothing. */
  readonly refusal: WakelineError;
  private overloadedUntilMs = 0;

  constructor(
    service: string,
    private readonly onRefusal: () => void,
  ) {
    const detail = `The ${service} service has more requests than it can serve; try again shortly`;
    this.refusal = new WakelineError('unavailable', detail, { reason: 'overloaded' });
  }

  /** Whether a new request must be refused. Each refusal is counted, and prolongs the overload. */
  refuses(isHeartbeat: boolean, nowMs = performance.now()): boolean {
    if (this.inFlight < this.limitFor(isHeartbeat, nowMs)) return false;
    this.overloadedUntilMs = nowMs + OVERLOAD_COOLDOWN_MS;
    this.onRefusal();
    return true;
  }

  /** Runs a request's work, and counts the request as in flight meanwhile. */
  async track<T>(work: () => Promise<T>): Promise<T> {
    this.inFlight++;
    try {
      return await work();
    } finally {
      this.inFlight--;
    }
  }

  private limitFor(isHeartbeat: boolean, nowMs: number): number {
    // A heartbeat gets a deep queue even under overload. If it were refused, the lease of a healthy agent would expire.
    if (isHeartbeat) return 2 * MAX_IN_FLIGHT;
    return nowMs < this.overloadedUntilMs ? MAX_IN_FLIGHT_WHEN_OVERLOADED : MAX_IN_FLIGHT;
  }
}
