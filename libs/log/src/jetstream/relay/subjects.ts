import { INTERNAL } from '@wakeline/domain';

/** A reader sends what it would send to `$JS.API.<request>` to `wakeline.internal.relay.<user>.<request>`. */
export const RELAY = `${INTERNAL}relay.`;
export const JETSTREAM_API = '$JS.API';

/** The description of the status with which the relay ends a pull from a consumer that it can't find. */
export const NO_CONSUMER = 'No Consumer';
