import { headers, type Msg, type NatsConnection } from '@nats-io/transport-node';
import { messageOf } from '@wakeline/domain';
import { LastingSubscription } from '../retrying-subscription.js';
import { validateReadRequest, PULL_REQUEST } from './read-requests.js';
import { isNoResponders } from './relayed-reader.js';
import { JETSTREAM_API, NO_CONSUMER, RELAY } from './subjects.js';

const PROBE_TIMEOUT_MS = 3000;
/** A subject with no wildcard, space or other special character. */
const PLAIN_SUBJECT = /^[\w.-]+$/;

/**
 * Runs in lifecycle, and passes the reads of other NATS users on to JetStream, so that those users need no JetStream
 * rights.
 *
 * JetStream answers on whatever subject a request names, with no regard for its sender's permissions. So any right to
 * send JetStream a request is also a right to append to the log or to delete it. The relay passes a request on only if
 * the answer goes to the sender's own inbox. The answer then goes straight from NATS to the reader.
 */
export class ReadRelay {
  private readonly subscription: LastingSubscription;
  private readonly inFlight = new Set<Promise<void>>();

  constructor(
    private readonly nats: NatsConnection,
    private readonly onFailure: (subject: string, error: unknown) => void,
  ) {
    this.subscription = new LastingSubscription(nats, `${RELAY}>`, {
      queue: 'relay',
      onMessage: (message) => this.receive(message),
      onRefusal: (error) => onFailure(`${RELAY}>`, error),
    });
  }

  /** Leaves new requests to the other replicas, and passes on the requests that have already arrived. */
  async drain(): Promise<void> {
    await this.subscription.drain();
    await Promise.all(this.inFlight);
  }

  private receive(message: Msg): void {
    const work = this.relay(message)
      .catch((error: unknown) => this.onFailure(message.subject, error))
      .finally(() => this.inFlight.delete(work));
    this.inFlight.add(work);
  }

  private async relay(message: Msg): Promise<void> {
    // NATS lets each user publish only under its own name, so the subject says who sent the request.
    const [user = '', ...tokens] = message.subject.slice(RELAY.length).split('.');
    const { reply = '' } = message;
    if (!isInboxOf(user, reply)) throw new Error(`its reply subject is not in the inbox of ${user}`);

    const request = tokens.join('.');
    const subject = `${JETSTREAM_API}.${request}`;
    const body = validateOrRefuse(request, message);
    if (PULL_REQUEST.test(request) && !(await this.hasConsumer(subject))) {
      message.respond('', { headers: headers(503, NO_CONSUMER) });
      return;
    }
    // The sender's headers are left out, because NATS would obey them with our rights.
    this.nats.publish(subject, body, { reply });
  }

  /**
   * NATS tells only the owner of an inbox that its request reached nobody, so a reader would wait out a lost pull.
   * The relay therefore first sends a malformed pull of its own, which a consumer refuses without delivering anything.
   */
  private async hasConsumer(pullSubject: string): Promise<boolean> {
    try {
      await this.nats.request(pullSubject, '{', { timeout: PROBE_TIMEOUT_MS });
      return true;
    } catch (error) {
      if (isNoResponders(error)) return false;
      throw error;
    }
  }
}

function isInboxOf(user: string, reply: string): boolean {
  return reply.startsWith(`_INBOX.${user}.`) && PLAIN_SUBJECT.test(reply);
}

/**
 * Returns the body to pass on. A refusal is sent in the form of JetStream's own errors, so that the sender's client
 * shows it.
 */
function validateOrRefuse(request: string, message: Msg): string {
  try {
    return validateReadRequest(request, message.string());
  } catch (error) {
    const description = `The relay refused ${request}: ${messageOf(error)}`;
    message.respond(JSON.stringify({ error: { code: 403, description } }));
    throw error;
  }
}
