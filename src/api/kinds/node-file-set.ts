import * as z from 'zod';
import { MAX_BUNDLE_FILES } from '../limits.ts';
import { anyJson, count, fieldRules, flag, rule, text } from './fields.ts';
import { targetSpec, targetStatus } from './target.ts';

/** The length is limited apart, since a counted repeat is slow to compile. */
export const FILE_NAME_PATTERN = '^[-_a-zA-Z0-9][-_.a-zA-Z0-9]*$';
export const MAX_FILE_NAME_LENGTH = 253;

const MAX_KEY_PATHS = 256;

const keyPaths = (description: string): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z.array(z.string().min(1).max(4096)).max(MAX_KEY_PATHS).optional().describe(description);

/** How a file is written, whatever it holds. */
export const fileSettings = z.object({
  path: z
    .string()
    .max(4096)
    .regex(/^[/].*[^/]$/)
    .optional()
    .describe('An absolute path on the node where the file is also placed. The stream needs a ConfigStream.'),
  mode: z
    .string()
    .regex(/^0?[0-7]{3}$/)
    .optional()
    .describe('The permissions, in octal and in quotes. The default is "0644". No set-uid or set-gid.'),
  owner: z
    .string()
    .regex(/^[0-9]{1,10}:[0-9]{1,10}$/)
    .optional()
    .describe('The numeric owner and group, such as "0:0".'),
  inPlace: flag('Keeps the inode at path, for a file that is bind-mounted singly. The write is not atomic.'),
  template: flag('Evaluates each ${{ … }} as a CEL expression over the node.'),
  format: z
    .enum(['json', 'yaml', 'toml', 'keyvalue', 'ini', 'env'])
    .optional()
    .describe("How data is written, and how content is parsed. The default follows the name's extension."),
  merge: flag('Merges these keys into the file that the node has at path, and leaves the rest of it alone.'),
  append: keyPaths('With merge: field paths of lists that only have to contain the given items.'),
  remove: keyPaths('With merge: field paths of keys that must not be in the file.'),
});

const isOn = (flag: string): string => `(has(self.${flag}) && self.${flag})`;
const hasAny = (fields: string): string => fields.replace(/\w+/g, 'has(self.$&)').replaceAll(' ', ' || ');

export const MERGE_RULES: Parameters<typeof fieldRules> = [
  ['merge', `!${isOn('merge')} || has(self.path)`, 'merge needs a path, which names the file to merge into'],
  ['append', `!has(self.append) || ${isOn('merge')}`, 'append needs merge: true'],
  ['remove', `!has(self.remove) || ${isOn('merge')}`, 'remove needs merge: true'],
];

const secretRef = z.object({
  namespace: z
    .string()
    .max(63)
    .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/)
    .describe('One that the install names with --secret-namespace.'),
  name: z
    .string()
    .max(253)
    .regex(/^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/)
    .describe('A Secret whose annotation nodeconfig.dev/streams names this stream.'),
  key: z
    .string()
    .max(253)
    .regex(/^[-._a-zA-Z0-9]+$/)
    .describe("The key in the Secret's data."),
});

const fileSpec = fileSettings
  .extend({
    data: anyJson('Structured content, written in the format with sorted keys.').optional(),
    content: text('Text, written byte for byte.'),
    binary: text('Bytes, in base64.').meta({ format: 'byte' }),
    secret: secretRef
      .optional()
      .describe(
        'A value of a Secret, which only the nodes that get it can read. The default mode is "0600".',
      ),
    parse: flag(
      "Lets policies, inputs and rules reach the fields of content, as if they were the file's data.",
    ),
    absent: flag('Nothing may stand at path. What does is saved, and comes back when this entry goes.'),
  })
  .meta({
    description: 'A file. It has exactly one of data, content, binary, secret and absent.',
    // Not a CEL rule, because `data` has no type and so is hidden from the API server's CEL.
    oneOf: [
      ...['data', 'content', 'binary', 'secret'].map((field) => ({ required: [field] })),
      { required: ['absent'], properties: { absent: { enum: [true] } } },
    ],
    ...fieldRules(
      ...MERGE_RULES,
      ['merge', `!${isOn('merge')} || !has(self.binary)`, "binary can't be merged: use data or content"],
      ['template', `!${isOn('template')} || !has(self.secret)`, "a secret can't be a template"],
      ['parse', `!${isOn('parse')} || has(self.content)`, 'parse is for content, and this file has none'],
      [
        'absent',
        `!${isOn('absent')} || has(self.path) && !(${hasAny('mode owner format')} || ${['inPlace', 'template', 'merge'].map(isOn).join(' || ')})`,
        'absent takes a path, and no other field',
      ],
    ),
  });

const IS_FILE_NAME = `size(name) <= ${MAX_FILE_NAME_LENGTH} && name.matches('${FILE_NAME_PATTERN}')`;
const FILE_NAME_RULE =
  'a file name holds up to 253 letters, digits, "-", "_" and ".", and has no leading dot';

const fileSetConfig = z.object({
  files: z
    .record(z.string(), fileSpec)
    .optional()
    .meta({
      description: "The files, by their names in the stream's folder.",
      maxProperties: MAX_BUNDLE_FILES,
      ...rule(
        `self.all(name, ${IS_FILE_NAME})`,
        FILE_NAME_RULE,
        `'${FILE_NAME_RULE}: rename "%s". Its path can end in any name'.format([self.filter(name, !(${IS_FILE_NAME}))[0]])`,
      ),
    }),
});

export const nodeFileSetSpec = targetSpec.extend({
  stream: z
    .string()
    .max(63)
    .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/)
    .meta({
      description: 'The stream that this target competes in: a DNS label. A node gets one winner per stream.',
      ...rule('self == oldSelf', 'stream is immutable: create another NodeFileSet instead'),
    }),
  revisionHistoryLimit: targetSpec.shape.revisionHistoryLimit.meta({ default: 10, minimum: 0 }),
  config: fileSetConfig.optional().describe('What the nodes get.'),
});

export const nodeFileSetStatus = targetStatus.extend({
  latestRevision: count('The number of the newest revision.'),
  readyNodes: count('How many of the nodes that it wins have loaded the current revision.'),
  revisions: z
    .array(
      z.object({
        revision: count('The number of the revision.'),
        configHash: text('Its config hash.'),
        nodes: count('How many nodes have been given it.'),
      }),
    )
    .optional()
    .describe('The revisions that are still on nodes.'),
});

export type FileSettings = z.infer<typeof fileSettings>;
export type SecretRef = z.infer<typeof secretRef>;
export type FileSpec = z.infer<typeof fileSpec>;
export type NodeFileSetStatus = z.infer<typeof nodeFileSetStatus>;
