/** The JetStream stream that holds the log. */
export const LOG_STREAM = 'WAKELINE';
