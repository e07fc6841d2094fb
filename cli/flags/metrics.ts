import type { Command } from 'commander';
import type { StartOptions } from '../../worker/start.js';
import { port } from './parsers.js';

export type MetricsFlags = Pick<StartOptions, 'metricsPort' | 'metricsHost'>;

export function addMetricsFlags(command: Command): Command {
  return command
    .option('--metrics-port <port>', 'serve /metrics, for Prometheus, and /health', port)
    .option('--metrics-host <address>', 'where to serve them (default: 127.0.0.1)');
}
