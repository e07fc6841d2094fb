import { trace } from '@opentelemetry/api';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base';
import type { Listener } from '../../activities/runtime/events.js';
import { messageOf } from '../../src/core/text.js';

/** Sends spans where OpenTelemetry's own variables say. Returns a function that sends the last of them. */
export async function exportSpans(emit: Listener): Promise<() => Promise<void>> {
  const warn = (problem: string): void => emit({ type: 'warning', message: `Spans are not exported: ${problem}` });
  const protocol =
    process.env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || process.env.OTEL_EXPORTER_OTLP_PROTOCOL || 'http/protobuf';
  if (protocol !== 'http/protobuf' && protocol !== 'http/json') {
    warn(`set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json, not ${protocol}.`);
    return async () => {};
  }
  const { OTLPTraceExporter } = await (protocol === 'http/json'
    ? import('@opentelemetry/exporter-trace-otlp-http')
    : import('@opentelemetry/exporter-trace-otlp-proto'));
  const otlp = new OTLPTraceExporter();
  const exporter: SpanExporter = {
    export: (spans, done) =>
      otlp.export(spans, (result) => {
        if (result.error) warn(`${messageOf(result.error) || 'no connection'}. Check OTEL_EXPORTER_OTLP_ENDPOINT.`);
        done(result);
      }),
    shutdown: () => otlp.shutdown(),
  };
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ 'service.name': 'amends' }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(exporter)],
  });
  trace.setGlobalTracerProvider(provider);
  // The exporter has told of any failure already.
  return () => provider.shutdown().catch(() => {});
}
