import { Controller, Get, Inject, NotFoundException, Post, Res } from '@nestjs/common';
import {
  actionOfQuery,
  commandSubject,
  conversation,
  findCommand,
  findKind,
  Id,
  LIMITS,
  parseBody,
  querySubject,
  quote,
  run,
  validate,
  WakelineError,
} from '@wakeline/domain';
import type { Command, EventFilter, ExportFormat, QueryEntry } from '@wakeline/domain';
import { Access, Connection } from '@wakeline/service';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { BlobConverter } from './blob-converter.js';
import { EventStreams } from './event-streams.js';
import { exportFormatOf, sendConversationExport, sendEventExport } from './exports.js';
import { LoadShedder } from './load-shedder.js';
import { buildOpenApiDocument } from './openapi.js';
import { findQuery, queryInputOf, type RouteParams } from './query-routes.js';
import { credentialsOf, Forwarder } from './forwarder.js';
import { ReplyStreams } from './reply-streams.js';
import { SIGNAL_ROUTE, signalValueOf } from './signal-body.js';
import { withRequestSpan } from './tracing.js';

/**
 * The whole HTTP API. Its routes follow from the catalogue of kinds, so a new kind or verb needs nothing here.
 * Most requests are forwarded over NATS to another service. The gateway itself serves only streams and exports.
 */
@Controller()
export class ApiController {
  private openApiDocument: object | undefined;

  constructor(
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Access) private readonly access: Access,
    @Inject(LoadShedder) private readonly loadShedder: LoadShedder,
    @Inject(Forwarder) private readonly forwarder: Forwarder,
    @Inject(EventStreams) private readonly eventStreams: EventStreams,
    @Inject(ReplyStreams) private readonly replyStreams: ReplyStreams,
    @Inject(BlobConverter) private readonly blobConverter: BlobConverter,
  ) {}

  @Get('openapi.json')
  openApi(): object {
    this.openApiDocument ??= buildOpenApiDocument();
    return this.openApiDocument;
  }

  @Post('v1/:plural/:id/:part')
  command(@Res() reply: FastifyReply): Promise<void> {
    const { request } = reply;
    const { plural, id, part: verb } = request.params as Required<RouteParams>;
    // A query can also be declared with the method POST.
    if (findQuery({ plural, id, part: verb }, 'POST')) return this.query(reply);

    const kind = findKind(plural, 'plural');
    // The verb and the id become part of a NATS subject, so they can't wait for lifecycle to check them.
    const command = findCommand(kind, verb);
    const subject = commandSubject(kind.name, validate(Id, id, 'id'), verb);
    checkNoQueryString(request);

    const forwardCommand = async (): Promise<void> => {
      let body = (request.body as Buffer | undefined) ?? Buffer.alloc(0);
      if (command.blobs) {
        const action = { kind: kind.name, verb, role: command.role, id };
        body = await this.blobConverter.storeLongTexts(body, command, action, credentialsOf(request));
      } else if (body.length > LIMITS.messageBytes) {
        body = compactBody(body, command);
      }
      return this.forwarder.forward(reply, 'lifecycle', subject, body);
    };
    // Heartbeats are frequent, so a heartbeat gets a span only if it belongs to a caller's trace.
    if (verb === 'heartbeat' && !request.headers.traceparent) return forwardCommand();
    return withRequestSpan(reply, `/v1/${plural}/{id}/${verb}`, forwardCommand);
  }

  /** The run's command `signal`, for a sender such as a webhook, whose whole body is the signal's value. */
  @Post('v1/runs/:id/signals/:name')
  signal(@Res() reply: FastifyReply): Promise<void> {
    const { request } = reply;
    const { id, name } = request.params as { id: string; name: string };
    const subject = commandSubject(run.name, validate(Id, id, 'id'), 'signal');
    const value = signalValueOf(request);
    const body = Buffer.from(JSON.stringify(validate(run.commands.signal.input, { name, value })));
    return withRequestSpan(reply, SIGNAL_ROUTE, () => this.forwarder.forward(reply, 'lifecycle', subject, body));
  }

  @Get(['v1/:plural', 'v1/:plural/:id', 'v1/:plural/:id/:part'])
  async query(@Res() reply: FastifyReply): Promise<void> {
    const { method, params, query: queryString, headers } = reply.request;
    const { id } = params as RouteParams;
    const query = findQuery(params as RouteParams, method);
    if (!query) throw new NotFoundException();
    const input = queryInputOf(query, queryString as Record<string, string | string[]>, id);

    // A `live` query reads a history of events, which can also be streamed or exported. The answer to a `download`
    // query is a whole file.
    const exportFormat = query.live && exportFormatOf(headers.accept);
    const mayStream = query.live ?? query.verb === 'stream';
    const isStream = mayStream && headers.accept?.includes('text/event-stream');
    if (exportFormat || isStream || query.download) return this.serveStreamOrExport(reply, query, input, exportFormat);

    const subject = querySubject(query.kind, query.verb);
    const body = Buffer.from(JSON.stringify(input));
    const inlineBlobs =
      query.blobs &&
      ((answer: object) => this.blobConverter.inlineBlobs(query.output, answer, { kind: query.kind, id }));
    return withRequestSpan(reply, query.route, () =>
      this.forwarder.forward(reply, query.service, subject, body, inlineBlobs),
    );
  }

  /** Serves an answer that is too long for one NATS message. */
  private async serveStreamOrExport(
    reply: FastifyReply,
    query: QueryEntry,
    input: object,
    exportFormat: ExportFormat | undefined,
  ): Promise<void> {
    const { connection, blobConverter } = this;
    const { admission } = this.loadShedder;
    this.forwarder.checkOnline();
    // This throws while the log is being restored.
    await connection.gate.requireOpen();
    const filter = validate(query.input, input) as EventFilter;
    const action = actionOfQuery(query, filter);

    // These two queries are recognized by their input schemas.
    const { stream: replyStream, export: conversationExport } = conversation.queries;
    if (query.input === replyStream.input) {
      return this.replyStreams.serve(reply, action, replyStream.input.parse(input));
    }
    if (exportFormat) {
      const headers = this.forwarder.natsHeadersOf(reply.request);
      return admission.track(() => sendEventExport(reply, connection, headers, query, filter, exportFormat));
    }
    if (query.input === conversationExport.input) {
      await this.access.admitReader(credentialsOf(reply.request), action);
      const headers = this.forwarder.natsHeadersOf(reply.request);
      return admission.track(() =>
        sendConversationExport(reply, connection, headers, blobConverter, conversationExport.input.parse(input)),
      );
    }
    return this.eventStreams.serve(reply, action, query.kind === 'event' ? filter : { ...filter, kind: query.kind });
  }
}

function checkNoQueryString(request: FastifyRequest): void {
  const [field] = Object.keys(request.query as object);
  if (!field) return;
  const detail = `A command's fields go in its JSON body, so ${quote(field)} can't be in the URL`;
  throw new WakelineError('validation', detail);
}

/**
 * Shrinks a body that is too large for one NATS message. Either a field is past its limit, and the validation names
 * that field, or the excess is only white space, which is dropped here.
 */
function compactBody(body: Buffer, command: Command): Buffer {
  const input = validate(command.input, parseBody(body, { allowsBlobs: false }));
  return Buffer.from(JSON.stringify(input));
}
