import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../core/text.js';
import { askedBy, brokenRule, type ChatRequest, completionOf, messagesOf } from './chat-completions.js';
import {
  describeCall,
  errorResponse,
  type HttpResponse,
  type Script,
  ScriptRunner,
  type SimulatedCall,
  type Step,
} from './script.js';

/** A request to the server. Its `attempt` is the number of assistant turns in it, plus one. */
export interface ServerCall extends SimulatedCall {
  body: ChatRequest;
  headers: IncomingHttpHeaders;
  /** What it was answered with. Undefined until then, and after a reset. */
  status?: number;
}

/** `reset` drops the connection, and undefined leaves the call to the plan. */
export type ServerResponseStep = Step | HttpResponse | 'reset' | undefined;

export interface ModelServerOptions extends Script<ServerCall> {
  /** Sees each call before the plan does, and may hold it for as long as it likes. */
  respond?(call: ServerCall): ServerResponseStep | Promise<ServerResponseStep>;
  /** The wait before each response. Default: 0. */
  latencyMs?: number;
}

export interface ModelServer {
  /** The base URL for an `openai-compatible/…` model. */
  url: string;
  /** Every call so far, in order of arrival. */
  calls: ServerCall[];
  /** Resolves once `count` calls have arrived, answered or not. */
  waitForCalls(count: number): Promise<void>;
  close(): Promise<void>;
}

/** The simulated model as a Chat Completions server on a free loopback port. */
export async function startModelServer(options: ModelServerOptions = {}): Promise<ModelServer> {
  const runner = new ScriptRunner(options);
  const calls: ServerCall[] = [];
  const arrivals = new EventEmitter().setMaxListeners(0);

  async function answer(call: ServerCall): Promise<HttpResponse | 'reset'> {
    const broken = brokenRule(call.body);
    if (broken) return errorResponse(400, 'invalid_request_error', broken);
    const step = (await options.respond?.(call)) ?? runner.stepFor(call, call.prompt);
    if (options.latencyMs) await delay(options.latencyMs, undefined, { ref: false });
    if (step === 'reset' || (typeof step === 'object' && 'status' in step)) return step;
    const outcome = await runner.play(step, call, askedBy(call.body));
    return 'status' in outcome ? outcome : completionOf(outcome, call.body);
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method !== 'POST' || request.url !== '/v1/chat/completions')
      return send(response, errorResponse(404, 'not_found', 'This server has only POST /v1/chat/completions.'));
    const body = (await json(request)) as ChatRequest;
    const messages = messagesOf(body);
    const attempt = messages.filter(({ role }) => role === 'assistant').length + 1;
    const call: ServerCall = { ...describeCall(messages, attempt), body, headers: request.headers };
    calls.push(call);
    arrivals.emit('call');

    // A 501 pauses a job at once, so a mistake in a script is not hidden by retries.
    const outcome = await answer(call).catch((error) => errorResponse(501, 'script_error', messageOf(error)));
    if (outcome === 'reset') return void request.socket.destroy();
    call.status = outcome.status;
    send(response, outcome);
  }

  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    serve(request, response).catch((error) =>
      send(response, errorResponse(400, 'invalid_request_error', messageOf(error))),
    );
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    calls,
    async waitForCalls(count) {
      while (calls.length < count) await once(arrivals, 'call');
    },
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

function send(response: ServerResponse, { status, headers, body = '' }: HttpResponse): void {
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(text);
}
