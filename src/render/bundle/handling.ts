/**
 * Takes the handling from a stream's settings, in one spelling. A bundle's name covers its handling, so
 * writing out a default would otherwise roll a new bundle over the whole fleet.
 */
import { formatDuration, parseDuration } from '../../api/duration.ts';
import type { JsonObject } from '../../api/json.ts';
import type { Action, Handling, Health } from '../../api/kinds/handling.ts';
import { formatsFor, normalWhen, type Stream } from './when.ts';

const DEFAULT_TIMEOUT = '1m';
const REBOOT_TIMEOUT = '5m';

function unless<T>(value: T | undefined, fallback: T): T | undefined {
  return value === fallback ? undefined : value;
}

function duration(text: string | undefined, fallback: string): string | undefined {
  const parsed = text === undefined ? undefined : parseDuration(text);
  if (!parsed?.ok) return text;
  const ms = parsed.value > 0 ? Math.max(1, Math.round(parsed.value)) : 0;
  return unless(ms % 1000 === 0 ? formatDuration(ms) : `${ms}ms`, fallback);
}

function normalAction({ timeout, when, ...kinds }: Action, stream: Stream): Action {
  const { signal, systemd, http, exec, reboot } = kinds;
  return {
    signal: signal && {
      name: unless(signal.name, 'SIGHUP'),
      pidFile: signal.pidFile,
      process: signal.process,
      hostOnly: unless(signal.hostOnly, false),
    },
    systemd: systemd && {
      unit: systemd.unit,
      action: unless(systemd.action, 'restart'),
      daemonReload: unless(systemd.daemonReload, false),
      enable: unless(systemd.enable, false),
    },
    http: http && { port: http.port, path: unless(http.path, '/'), method: unless(http.method, 'POST') },
    exec: exec && { command: exec.command },
    reboot: reboot && {},
    when: normalWhen(when, stream),
    timeout: duration(
      Object.values(kinds).find(Boolean)?.timeout ?? timeout,
      reboot ? REBOOT_TIMEOUT : DEFAULT_TIMEOUT,
    ),
  } satisfies Record<keyof Action, unknown>;
}

function normalHealth({ exec, http, tcp, systemd, timeout, stableFor }: Health): Health {
  return {
    exec,
    http: http && { port: http.port, path: unless(http.path, '/') },
    tcp,
    systemd,
    timeout: duration(timeout, DEFAULT_TIMEOUT),
    stableFor: duration(stableFor, '0s'),
  } satisfies Record<keyof Health, unknown>;
}

/** `config` is the node's, after inputs and policies. It tells the formats of the files that a `when` looks into. */
export function handlingOf(stream: Stream, config: JsonObject): Handling {
  const { check, onChange, onRemove, health, drain, ...policies } = stream.settings ?? {};
  const normal = (action: Action): Action => normalAction(action, stream);
  const handling: Handling = {
    check: check && { command: check.command, timeout: duration(check.timeout, DEFAULT_TIMEOUT) },
    onChange: onChange?.length ? onChange.map(normal) : undefined,
    // An empty list is kept: it says that a removal runs nothing.
    onRemove: onRemove?.map(normal),
    health: health && normalHealth(health),
    deletionPolicy: unless(policies.deletionPolicy, 'Remove'),
    driftPolicy: unless(policies.driftPolicy, 'Repair'),
    mode: unless(policies.mode, 'Enforce'),
    drain: drain && { when: normalWhen(drain.when, stream) },
    formats: formatsFor(stream, config),
  };
  // Drops the `undefined` properties, so that it equals what an agent reads back.
  return JSON.parse(JSON.stringify(handling)) as Handling;
}
