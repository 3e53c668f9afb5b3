export * from './config.js';
export * from './connection.js';
export * from './host.js';
export * from './http-errors.js';
export * from './nats-transport.js';
export * from './requests.js';
export * from './start.js';
export * from './view.js';
