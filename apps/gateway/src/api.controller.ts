import { Controller, Get, Inject, NotFoundException, Post, Res } from '@nestjs/common';
import {
  actionOf,
  commandSubject,
  conversation,
  findCommand,
  findKind,
  Id,
  LIMITS,
  parseBody,
  querySubject,
  quote,
  validate,
  WakelineError,
} from '@wakeline/domain';
import type { EventFilter, ExportFormat, QueryEntry } from '@wakeline/domain';
import { Access, Connection } from '@wakeline/service';
import type { FastifyReply } from 'fastify';
import { Contents } from './contents.js';
import { Door } from './door.js';
import { EventStreams } from './event-streams.js';
import { exportFormat, sendConversation, sendExport } from './exports.js';
import { openApi } from './openapi.js';
import { credentialsIn, Relay } from './relay.js';
import { ReplyStreams } from './reply-streams.js';
import { inputFrom, queryAt, type RouteParams } from './routes.js';
import { traced } from './traced.js';

/** The whole HTTP API. Its routes are those of the catalogue, so a new kind or verb needs nothing here. */
@Controller()
export class ApiController {
  private document: object | undefined;

  constructor(
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Access) private readonly access: Access,
    @Inject(Door) private readonly door: Door,
    @Inject(Relay) private readonly relay: Relay,
    @Inject(EventStreams) private readonly streams: EventStreams,
    @Inject(ReplyStreams) private readonly replies: ReplyStreams,
    @Inject(Contents) private readonly contents: Contents,
  ) {}

  @Get('openapi.json')
  openApi(): object {
    return (this.document ??= openApi());
  }

  @Post('v1/:plural/:id/:part')
  command(@Res() reply: FastifyReply): Promise<void> {
    const { plural, id, part: verb } = reply.request.params as Required<RouteParams>;
    if (queryAt({ plural, id, part: verb }, 'POST')) return this.query(reply);
    const kind = findKind(plural, 'plural');
    // These two become part of a subject, so they can't wait for lifecycle to check them.
    const command = findCommand(kind, verb);
    const subject = commandSubject(kind.name, validate(Id, id, 'id'), verb);
    const [stray] = Object.keys(reply.request.query as object);
    if (stray)
      throw new WakelineError(
        'validation',
        `A command's fields go in its JSON body, so ${quote(stray)} can't be in the URL`,
      );
    const pass = async (): Promise<void> => {
      let body = (reply.request.body as Buffer | undefined) ?? Buffer.alloc(0);
      if (command.blobs)
        body = await this.contents.inward(
          body,
          command,
          { kind: kind.name, verb, role: command.role, id },
          credentialsIn(reply.request),
        );
      // Too large to pass on as it is. Either a field is past its limit, and can be named, or it is only spacing.
      else if (body.length > LIMITS.messageBytes)
        body = Buffer.from(JSON.stringify(validate(command.input, parseBody(body, { allowsBlobs: false }))));
      return this.relay.pass(reply, 'lifecycle', subject, body);
    };
    if (verb === 'heartbeat' && !reply.request.headers.traceparent) return pass();
    return traced(reply, `/v1/${plural}/{id}/${verb}`, pass);
  }

  @Get(['v1/:plural', 'v1/:plural/:id', 'v1/:plural/:id/:part'])
  async query(@Res() reply: FastifyReply): Promise<void> {
    const { method, params, query: search, headers } = reply.request;
    const { id } = params as RouteParams;
    const query = queryAt(params as RouteParams, method);
    if (!query) throw new NotFoundException();
    const input = inputFrom(query, search as Record<string, string | string[]>, id);
    const format = query.live && exportFormat(headers.accept);
    const streamed = (query.live ?? query.verb === 'stream') && headers.accept?.includes('text/event-stream');
    if (format || streamed || query.download) return this.serve(reply, query, input, format);
    const [subject, body] = [querySubject(query.kind, query.verb), Buffer.from(JSON.stringify(input))];
    const convert =
      query.blobs && ((answer: object) => this.contents.outward(query.output, answer, { kind: query.kind, id }));
    return traced(reply, query.route, () => this.relay.pass(reply, query.service, subject, body, convert));
  }

  /** Answers that are too long for one message: streams and exports. */
  private async serve(
    reply: FastifyReply,
    query: QueryEntry,
    input: object,
    format: ExportFormat | undefined,
  ): Promise<void> {
    const { connection, contents } = this;
    const { admission } = this.door;
    this.relay.checkOnline();
    await connection.gate.pass();
    const filter = validate(query.input, input) as EventFilter;
    const action = actionOf(query, filter);
    const { stream, export: whole } = conversation.queries;
    if (query.input === stream.input) return this.replies.serve(reply, action, stream.input.parse(input));
    if (query.input !== whole.input && !format)
      return this.streams.serve(reply, action, query.kind === 'event' ? filter : { ...filter, kind: query.kind });
    if (!format) await this.access.admitReader(credentialsIn(reply.request), action);
    const fields = this.relay.headersOf(reply.request);
    return admission.hold(() =>
      format
        ? sendExport(reply, connection, fields, query, filter, format)
        : sendConversation(reply, connection, fields, contents, whole.input.parse(input)),
    );
  }
}
