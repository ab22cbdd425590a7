/** Reads kubeconfig files as kubectl does. Only the chosen context, its cluster and its user have to make sense. */
import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import {
  boolYaml11Tag,
  FAILSAFE_SCHEMA,
  intCoreTag,
  floatCoreTag,
  load,
  mergeTag,
  nullCoreTag,
  YAMLException,
} from 'js-yaml';
import { isJsonObject, type Json } from '../../api/json.ts';
import { messageOf } from '../../api/result.ts';

export interface ClusterEntry {
  server: string;
  'certificate-authority'?: string;
  'certificate-authority-data'?: string;
  'insecure-skip-tls-verify'?: boolean;
  'tls-server-name'?: string;
  'proxy-url'?: string;
  'disable-compression'?: boolean;
  extensions?: { name: string; extension?: Json }[];
}

export interface ExecEntry {
  apiVersion?: string;
  command?: string;
  args?: string[];
  env?: { name: string; value: string }[];
  installHint?: string;
  interactiveMode?: string;
  provideClusterInfo?: boolean;
}

export interface UserEntry {
  token?: string;
  tokenFile?: string;
  username?: string;
  password?: string;
  'client-certificate'?: string;
  'client-certificate-data'?: string;
  'client-key'?: string;
  'client-key-data'?: string;
  exec?: ExecEntry;
  'auth-provider'?: object;
  as?: string;
  'as-uid'?: string;
  'as-groups'?: string[];
  'as-user-extra'?: Record<string, string[]>;
}

interface ContextEntry {
  cluster?: string;
  user?: string;
  namespace?: string;
}

/** A context with all that it names. Its paths are absolute, and its server is a URL. */
export interface Context {
  cluster: ClusterEntry;
  user: UserEntry;
  userName: string;
  namespace: string;
}

interface Named<T> {
  name: string;
  entry: T;
}

interface Kubeconfig {
  current?: string;
  contexts: Named<ContextEntry>[];
  clusters: Named<Partial<ClusterEntry>>[];
  users: Named<UserEntry>[];
}

/** As for kubectl, `yes` is true and a date is text. */
const SCHEMA = FAILSAFE_SCHEMA.withTags(nullCoreTag, boolYaml11Tag, intCoreTag, floatCoreTag, mergeTag);
const PATH_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];

/** Of several files, the first to define a name, or the current context, wins. */
export async function readContext(files: string[], contextName: string | undefined): Promise<Context> {
  const configs = await Promise.all(files.map(readKubeconfig));
  const where = files.join(', ');
  const name = contextName ?? configs.find((c) => c.current)?.current;
  const contexts = configs.flatMap((c) => c.contexts);
  const context = contexts.find((c) => c.name === name)?.entry;
  if (!context) {
    const problem = name ? `no context "${name}"` : 'no current context';
    const known = contexts.map((c) => c.name).join(', ');
    throw new Error(
      `${where} has ${problem}: ${known ? `pass --context with one of ${known}` : 'it names no cluster'}`,
    );
  }
  const { cluster: clusterName = '', user: userName = '' } = context;
  const cluster = configs.flatMap((c) => c.clusters).find((c) => c.name === clusterName)?.entry;
  if (!cluster) throw new Error(`${where} has no cluster "${clusterName}", which context "${name}" names`);
  if (typeof cluster.server !== 'string') throw new Error(`${where}: cluster "${clusterName}" has no server`);
  const server = cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`;
  if (!URL.canParse(server)) throw new Error(`${where}: the server "${cluster.server}" is not a URL`);
  const user = configs.flatMap((c) => c.users).find((u) => u.name === userName)?.entry ?? {};
  return { cluster: { ...cluster, server }, user, userName, namespace: context.namespace ?? 'default' };
}

async function readKubeconfig(file: string): Promise<Kubeconfig> {
  try {
    const text = await readFile(file, 'utf8');
    const isBlank = text.split('\n').every((line) => /^\s*(#|$)/.test(line));
    const value = (isBlank ? undefined : load(text, { schema: SCHEMA, json: true })) ?? {};
    if (!isJsonObject(value)) throw new Error('it is not a YAML mapping');
    const entries = <T>(field: string): Named<T>[] => entriesOf(value[`${field}s`], field, dirname(file));
    return {
      current: typeof value['current-context'] === 'string' ? value['current-context'] : undefined,
      contexts: entries('context'),
      clusters: entries('cluster'),
      users: entries('user'),
    };
  } catch (error) {
    // A YAML error quotes the file, which holds secrets.
    const mark = error instanceof YAMLException && error.mark;
    const why = mark ? `invalid YAML at line ${mark.line + 1}, column ${mark.column + 1}` : messageOf(error);
    throw new Error(`can't read the kubeconfig ${file}: ${why}`, { cause: error });
  }
}

function entriesOf<T>(list: Json | undefined, field: string, dir: string): Named<T>[] {
  if (list === undefined || list === null) return [];
  if (!Array.isArray(list)) throw new Error(`${field}s is not a list`);
  return list.filter(isJsonObject).map(({ name, [field]: entry }) => ({
    name: typeof name === 'string' ? name : '',
    entry: settled(entry, dir) as T,
  }));
}

/** Drops what is null or empty. Relative paths count from the file's folder, but a bare command is left to PATH. */
function settled(entry: Json | undefined, dir: string): Json {
  const fields = Object.entries(isJsonObject(entry) ? entry : {}).flatMap(
    ([key, value]): [string, Json][] => {
      if (value === null || value === '') return [];
      if (key === 'exec') return [[key, settled(value, dir)]];
      if (typeof value !== 'string') return [[key, value]];
      const isPath = PATH_FIELDS.includes(key) || (key === 'command' && value.includes('/'));
      return [[key, isPath ? resolve(dir, value) : value]];
    },
  );
  return Object.fromEntries(fields);
}
