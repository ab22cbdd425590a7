/** Makes a NodeFileSet of plain files. */
import { isUtf8 } from 'node:buffer';
import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, join, posix } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { FILE_NAME_PATTERN, type FileSpec } from '../api/kinds/node-file-set.ts';
import { MAX_BUNDLE_BYTES, TOO_LARGE } from '../api/limits.ts';
import { CONFIG_STREAMS, NODE_FILE_SETS } from '../api/names.ts';
import { apiVersionOf, type KubeObject } from '../api/object.ts';
import { messageOf } from '../api/result.ts';
import { quoted } from '../api/wording.ts';
import { planFleet, type Warn } from '../fleet/model/fleet.ts';
import { refuse } from '../fleet/model/problems.ts';
import { admit } from '../manifests/admit/admit.ts';
import { contentFormatOf } from '../render/formats/formats.ts';
import { readFields } from '../render/parse/read.ts';
import { invalidTargets, ownFaultOf } from '../views/findings.ts';

export interface FileSetRequest {
  name: string;
  stream: string;
  /** Each is `[NAME=]FILE[:PATH]`. */
  fromFile: string[];
  selector?: string;
  priority?: number;
  merge?: boolean;
}

interface Source {
  name: string;
  file: string;
  path?: string;
}

/** A folder stands for the files directly in it, and its PATH for the folder that they go to. */
async function sourcesOf(argument: string): Promise<Source[]> {
  const [, name, file = '', path] = /^(?:([^=/]*)=)?(.*?)(?::(\/.*))?$/s.exec(argument) ?? [];
  if (!(await stat(file)).isDirectory()) {
    const target = path?.endsWith('/') ? path + basename(file) : path;
    return [{ name: name ?? basename(file), file, path: target }];
  }
  if (name !== undefined) throw new Error('it is a folder, so its files keep their names: drop NAME=');
  const sources: Source[] = [];
  for (const entry of (await readdir(file)).filter((entry) => !entry.startsWith('.')).sort()) {
    if ((await stat(join(file, entry))).isFile())
      sources.push({ name: entry, file: join(file, entry), path: path && posix.join(path, entry) });
  }
  if (sources.length === 0) throw new Error('the folder has no files');
  return sources;
}

async function specOf({ name, file, path }: Source, merge: boolean, warn: Warn): Promise<FileSpec> {
  if (!new RegExp(FILE_NAME_PATTERN).test(name))
    throw new Error(`${quoted(name)} can't name a file of a stream: give it another name, as in NAME=FILE`);
  if (merge && path === undefined) throw new Error('--merge needs the file to merge into: write FILE:/PATH');
  const stats = await stat(file);
  if (!stats.isFile()) throw new Error('it is not a regular file');
  if (stats.size > MAX_BUNDLE_BYTES) throw new Error(`it is ${TOO_LARGE}`);
  const bytes = await readFile(file);
  // Git keeps this one bit of a mode, so every checkout gives the same result.
  const placing = { path, ...(merge ? { merge } : stats.mode & 0o100 ? { mode: '0755' } : {}) };
  if (!isUtf8(bytes) || bytes.includes(0)) return { ...placing, binary: bytes.toString('base64') };

  const content = bytes.toString();
  const named = contentFormatOf(name, {});
  const format = named ?? contentFormatOf(file, {}) ?? contentFormatOf(path ?? '', {});
  if (!format) {
    if (merge)
      warn(`${file} has no known format, so it is merged as one marked block: set format to merge its keys`);
    return { ...placing, content };
  }
  const fields = readFields({ content, format, template: false });
  if (fields.ok) return { ...placing, format: named ? undefined : format, parse: true, content };
  if (merge) throw new Error(fields.error);
  warn(`${file} gets no parse: true, since ${fields.error}`);
  return { ...placing, content };
}

function causeOf(error: unknown, argument: string): string {
  const cause = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1];
  if (cause === undefined) return messageOf(error);
  return `can't be read: ${cause}${/:[^/]/.test(argument) ? '; a PATH after ":" starts with "/"' : ''}`;
}

/** Throws if the API server would refuse it, or if it would hold every node that it wins. */
function check(object: KubeObject, stream: string): void {
  const { objects, problems } = admit([{ object, file: '', line: 0, modifiedAt: 0, lineOf: () => 0 }]);
  refuse(problems.map(({ message }) => message));
  const configStream = {
    apiVersion: object.apiVersion,
    kind: CONFIG_STREAMS.kind,
    metadata: { name: stream },
  };
  const { streams } = planFleet({ objects: [...objects, configStream], now: 0 });
  const faults = streams.flatMap(({ targets }) => targets.flatMap((target) => ownFaultOf(target) ?? []));
  refuse([...invalidTargets(streams), ...faults].map(({ message }) => message));
}

export async function fileSetOf(request: FileSetRequest, warn: Warn): Promise<KubeObject> {
  const { name, stream, selector, priority, merge = false } = request;
  const files = new Map<string, FileSpec>();
  for (const argument of request.fromFile) {
    try {
      for (const source of await sourcesOf(argument)) {
        if (files.has(source.name))
          throw new Error(`two files are named ${source.name}: give one another name, as in NAME=FILE`);
        files.set(source.name, await specOf(source, merge, warn));
      }
    } catch (error) {
      throw new Error(`--from-file ${argument}: ${causeOf(error, argument)}`, { cause: error });
    }
  }
  const spec = {
    stream,
    nodeLabelSelector: selector,
    priority,
    config: { files: Object.fromEntries(files) },
  };
  const given = {
    apiVersion: apiVersionOf(NODE_FILE_SETS),
    kind: NODE_FILE_SETS.kind,
    metadata: { name },
    spec,
  };
  // Drops the `undefined` properties.
  const object = JSON.parse(JSON.stringify(given)) as KubeObject;
  check(object, stream);
  return object;
}
