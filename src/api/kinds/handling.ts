/** What a node does with a stream's files: the part of a ConfigStream that travels in each bundle. */
import * as z from 'zod';
import type { Merge } from '../bundle.ts';
import { duration, exactlyOneOf, flag, rule, text } from './fields.ts';

const command = z
  .array(z.string())
  .min(1)
  .describe('The program and its arguments. $(NAME) expands as in a Pod.');
const port = z.int().min(1).max(65535).describe("A port on the node's loopback.");
const urlPath = z.string().regex(/^[/]/).optional().describe('The path of the request. The default is /.');
const unit = z
  .string()
  .max(255)
  .regex(/^[a-zA-Z0-9_][-a-zA-Z0-9_.:@\\]*$/)
  .describe('The systemd unit.');
const timeout = duration('When to give up and end its processes. The default is 60s.');

export const when = (description: string): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z
    .array(z.string())
    .min(1)
    .max(64)
    .optional()
    .describe(`Files or fields, such as files['a.yaml'].data.key. ${description} The default is any change.`);

const action = z
  .object({
    signal: z
      .object({
        name: z
          .string()
          .regex(/^SIG[A-Z0-9]+$/)
          .optional()
          .describe('The signal. The default is SIGHUP.'),
        pidFile: text('A file on the node that holds the process id.'),
        process: text('The name of the program.'),
        hostOnly: flag('Spares the processes of containers.'),
        timeout,
      })
      .optional()
      .meta({ description: 'Signals a program, if it is running.', ...exactlyOneOf('pidFile', 'process') }),
    systemd: z
      .object({
        unit,
        action: z
          .enum(['restart', 'try-restart', 'reload', 'reload-or-restart'])
          .optional()
          .describe('What systemctl does to the unit. The default is restart.'),
        daemonReload: flag('Runs systemctl daemon-reload first, even if systemd does not ask for it.'),
        enable: flag('Also enables the unit, so that it starts at boot.'),
        timeout,
      })
      .optional()
      .describe('Restarts or reloads a systemd unit.'),
    http: z
      .object({
        port,
        path: urlPath,
        method: z
          .enum(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'])
          .optional()
          .describe('The method. The default is POST.'),
        timeout,
      })
      .optional()
      .describe("Sends a request to the node's loopback."),
    exec: z.object({ command, timeout }).optional().describe('Runs a command.'),
    reboot: z
      .object({ timeout: duration('How long the node may take to go down. The default is 5m.') })
      .optional()
      .describe('Reboots the node, once.'),
    when: when('The action runs only if one of them changes on the node.'),
    timeout,
  })
  .meta(exactlyOneOf('signal', 'systemd', 'http', 'exec', 'reboot'));

const health = z
  .object({
    exec: z.object({ command }).optional().describe('Passes when the command exits with 0.'),
    http: z.object({ port, path: urlPath }).optional().describe('Passes when a GET succeeds.'),
    tcp: z.object({ port }).optional().describe('Passes when the port takes a connection.'),
    systemd: z.object({ unit }).optional().describe('Passes while the unit is active and not restarting.'),
    timeout: duration('How long the probe has to pass. The default is 60s.'),
    stableFor: duration('How long it must keep passing. The default is 0s.'),
  })
  .meta(exactlyOneOf('exec', 'http', 'tcp', 'systemd'));

export const handling = z.object({
  check: z
    .object({ command, timeout })
    .optional()
    .describe('Tests the staged files, in $(KCC_STAGE), before anything live changes.'),
  onChange: z
    .array(action)
    .max(32)
    .optional()
    .meta({
      description: 'What runs, in order, when the content hash changes.',
      ...rule(
        'self.filter(a, has(a.reboot)).size() == (self.size() > 0 && has(self[self.size() - 1].reboot) ? 1 : 0)',
        'only the last action can be a reboot',
      ),
    }),
  onRemove: z
    .array(action)
    .max(32)
    .optional()
    .meta({
      description: 'What runs in place of onChange on a removal.',
      ...rule('self.all(a, !has(a.reboot))', 'a reboot can only be the last action of onChange'),
    }),
  health: health
    .optional()
    .describe('How to tell that the new files work. If they do not, the node reverts.'),
  deletionPolicy: z
    .enum(['Remove', 'Keep'])
    .optional()
    .describe('What happens to the files when a node has no winner any more. The default is Remove.'),
  driftPolicy: z
    .enum(['Repair', 'Report'])
    .optional()
    .describe('What happens when something else changes a file. The default is Repair.'),
  mode: z
    .enum(['Enforce', 'Observe'])
    .optional()
    .describe(
      'Observe touches no path, runs nothing, and reports what would change. The default is Enforce.',
    ),
});

/** In a bundle, each path of a `when` starts at `files`, in a typed stream too. */
export type Handling = z.infer<typeof handling> & {
  /** The rest of a stream's `drain` is the controller's. */
  drain?: { when?: string[] };
  /** How to read the files whose fields a `when` names. */
  formats?: { file: string; format: Exclude<Merge['format'], 'block'> }[];
};
export type Action = z.infer<typeof action>;
export type Health = z.infer<typeof health>;
