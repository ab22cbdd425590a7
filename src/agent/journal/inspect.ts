/** Reads an agent's root for `kcc inspect`. It takes no lock and writes nothing, so it can run beside the agent. */
import { join, resolve } from 'node:path';
import type { BundleFile } from '../../api/bundle.ts';
import { MAX_EDITED_BYTES } from '../../api/limits.ts';
import { messageOf } from '../../api/result.ts';
import { requireStream } from '../../api/suggest.ts';
import { entryAt, imageOf, namesIn, type FileImage } from '../disk/durable.ts';
import { resolveOnHost } from '../disk/host-path.ts';
import { isStreamName, placesIn, type Places } from '../disk/places.ts';
import { readState } from '../disk/state-file.ts';
import { MergeRecords } from '../files/merge-records.ts';
import { Originals } from '../files/originals.ts';
import { placerOf, type Site } from '../files/placers.ts';
import { filesOf, StreamFolder } from '../files/stream-folder.ts';
import { filesIn, isObserving, layoutOf, type StreamState } from '../stream/state.ts';
import {
  JournalFiles,
  viewAt,
  type FileView,
  type OverwrittenFile,
  type RanStep,
  type RunFailure,
} from './files.ts';
import { hideSecrets, secretPlaces } from './hide-secrets.ts';

export interface InspectedFile {
  path: string;
  isRight: boolean;
  /** The rest is given only for a file that isn't right. */
  wanted?: FileView;
  found?: FileView;
  /** Why what is wanted there can't be worked out, or written. */
  problem?: string;
}

export interface InspectedStream {
  name: string;
  /** The content hash that has been loaded. */
  loaded?: string;
  /** The step that a change has got to, and the content hash that it is to. */
  changing?: { step: string; hash?: string };
  observing: boolean;
  /** The hold file, if there is one. */
  hold?: string;
  /** Why the last change failed, or why the state can't be read. */
  problem?: string;
  files: InspectedFile[];
  overwritten: OverwrittenFile[];
  lastRun: RanStep[];
  /** If that isn't the last run. */
  lastFailure?: RunFailure & { steps: RanStep[] };
}

interface Node {
  places: Places;
  hostRoot: string;
  merges: Map<string, MergeRecords>;
}

function viewOf(image: FileImage | undefined): FileView | undefined {
  return (
    image && {
      base64: image.content.toString('base64'),
      mode: image.mode,
      owner: `${image.uid}:${image.gid}`,
    }
  );
}

function atPath(file: BundleFile, site: Site): InspectedFile {
  const { path, onHost } = site;
  try {
    const difference = placerOf(file).compare(site, file);
    if (!difference) return { path, isRight: true };
    if (difference.problem) return { path, isRight: false, problem: difference.problem };
    const wanted = viewOf(placerOf(file).image(site, file));
    return { path, isRight: false, wanted, found: viewAt(onHost, MAX_EDITED_BYTES) };
  } catch (error) {
    return { path, isRight: false, problem: messageOf(error) };
  }
}

async function inspectFiles(name: string, state: StreamState, node: Node): Promise<InspectedFile[]> {
  const { places, hostRoot } = node;
  const { tx, loaded } = state;
  const isWritten = tx && (tx.step === 'act' || tx.step === 'probe');
  const version = isWritten ? layoutOf(tx).version : loaded?.bundle;
  if (!version) return [];
  const originals = new Originals(join(places.originals, name), places.setAside);
  const merges = node.merges.get(name) ?? new MergeRecords(node, name);
  await merges.fragments.load(filesIn(state));
  const placed = version.files.flatMap((file) => {
    if (file.path === undefined) return [];
    const isTaken = (last: string): boolean => file.absent ?? (originals.paths.has(last) || merges.has(last));
    const path = resolveOnHost(hostRoot, file.path, isTaken) ?? file.path;
    const isSecret = (): boolean => secretPlaces(places, hostRoot).includes(path);
    return atPath(file, { path, onHost: join(hostRoot, path), originals, merges, isSecret });
  });

  const folder = new StreamFolder(join(places.config, name));
  const differing = new Set(folder.differences(version));
  const inFolder = filesOf(version).flatMap((file): InspectedFile | [] => {
    const path = join(folder.path, file.name);
    // The copy of a file that has a path, and `.hash`, are worth a line only when they are wrong.
    if (!differing.has(path)) return (file.path ?? file.name.startsWith('.')) ? [] : { path, isRight: true };
    const found = viewAt(folder.behind(path), MAX_EDITED_BYTES);
    return { path, isRight: false, wanted: viewOf(imageOf(file)), found };
  });
  return [...placed, ...inFolder];
}

function runsOf(journal: JournalFiles): Pick<InspectedStream, 'lastRun' | 'lastFailure'> {
  const [lastRun, failed] = [journal.read('last'), journal.read('failed')];
  const steps = failed.filter((line) => 'step' in line);
  const failure = failed.find((line) => 'reason' in line);
  const isLast = JSON.stringify(steps) === JSON.stringify(lastRun);
  return { lastRun, lastFailure: failure && !isLast ? { ...failure, steps } : undefined };
}

async function inspectStream(name: string, node: Node): Promise<InspectedStream> {
  const { places } = node;
  const read = readState(join(places.records, name));
  const state = read.ok ? read.value : {};
  const { loaded, tx, failed } = state;
  const failure = failed && `${failed.failure.reason}: ${failed.failure.message}`;
  const journal = new JournalFiles(join(places.journal, name));
  const hold = join(places.hold, name);
  return {
    name,
    loaded: loaded?.bundle.hash,
    changing: tx && { step: tx.step, hash: tx.bundle?.hash },
    observing: loaded !== undefined && isObserving(loaded.bundle.handling),
    hold: entryAt(hold) && hold,
    problem: read.ok ? failure : `its state is unusable: ${read.error}`,
    files: await inspectFiles(name, state, node),
    overwritten: journal.read('overwritten'),
    ...runsOf(journal),
  };
}

export async function inspectRoot(root: string, hostRoot: string, only?: string): Promise<InspectedStream[]> {
  const node: Node = { places: placesIn(resolve(root)), hostRoot: resolve(hostRoot), merges: new Map() };
  const { state, records, journal, merges } = node.places;
  if (!entryAt(state))
    throw new Error(`no agent has run in ${root}: run this on a node, and give the agent's --root`);
  if (!entryAt(node.hostRoot)) throw new Error(`--host-root ${hostRoot} doesn't exist`);
  const names = [...new Set([records, journal].flatMap(namesIn))].filter(isStreamName).sort();
  if (only !== undefined) requireStream(only, names);
  // Streams that share a file look at each other's records.
  for (const name of namesIn(merges).filter(isStreamName)) await new MergeRecords(node, name).read();
  const streams: InspectedStream[] = [];
  const before = secretPlaces(node.places, node.hostRoot);
  for (const name of only === undefined ? names : [only]) streams.push(await inspectStream(name, node));
  // The agent may have delivered a secret meanwhile, or taken one away.
  const secret = [...before, ...secretPlaces(node.places, node.hostRoot)];
  return streams.map((stream) => hideSecrets(stream, secret, join(journal, stream.name)));
}
