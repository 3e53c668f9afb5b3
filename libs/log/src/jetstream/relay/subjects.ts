import { INTERNAL } from '@wakeline/domain';

/**
 * How the subjects of the read relay begin. A NATS user with no JetStream rights sends to
 * `wakeline.internal.relay.<user>.<request>` what it would otherwise send to `$JS.API.<request>`.
 */
export const RELAY = `${INTERNAL}relay.`;
export const JETSTREAM_API = '$JS.API';

/** The description of the status with which the relay ends a pull from a consumer that it can't find. */
export const NO_CONSUMER = 'No Consumer';
