/** The JetStream stream that holds the log. */
export const STREAM = 'WAKELINE';
