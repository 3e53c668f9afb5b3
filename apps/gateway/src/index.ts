import type { ServiceDefinition } from '@wakeline/service';
import { AddressRateLimiter } from './address-rate-limiter.js';
import { ApiController } from './api.controller.js';
import { BlobConverter } from './blob-converter.js';
import { DashboardController } from './dashboard.controller.js';
import { EventStreams } from './event-streams.js';
import { LoadShedder } from './load-shedder.js';
import { Forwarder } from './forwarder.js';
import { ReplyStreams } from './reply-streams.js';
import { StreamServer } from './stream-server.js';

/** The gateway: the service that offers the API over HTTP, and serves the dashboard. It has no state of its own. */
export function gateway(): ServiceDefinition {
  return {
    name: 'gateway',
    controllers: [ApiController, DashboardController],
    providers: [LoadShedder, AddressRateLimiter, Forwarder, BlobConverter, StreamServer, EventStreams, ReplyStreams],
  };
}
