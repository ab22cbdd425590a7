/**
 * Keeps a cache from falling back behind our own writes.
 *
 * Resource versions can't be compared, only recognised. So once a write's answer is in the cache, events for
 * that key are ignored until the watch shows that very version. Where the order of two sources can't be known
 * (two writes at once, or a write during a list), the object is read again, which is newer than both.
 */
import type { KubeObject } from '../../api/object.ts';

export interface Shown {
  version?: string;
  uid?: string;
}

export interface Cache<Raw> {
  shown(key: string): Shown | undefined;
  show(key: string, object: Raw | undefined): void;
  /** A consistent read, through the informer's selectors. */
  read(key: string): Promise<Raw | undefined>;
}

/** A mark is a resource version, or the deletion of a uid. */
interface Hold<Raw> {
  inFlight: number;
  /** The marks that the watch has shown since this hold began. */
  seen: Set<string>;
  /** The object as the watch last showed it. Before any event, only its uid is known. */
  watched?: { object: Raw | undefined };
  firstUid?: string;
  /** Grows when anything but the watch changes the cache, which leaves the writes in flight in doubt. */
  epoch: number;
  awaited?: { mark: string; lists: number; timer: NodeJS.Timeout };
}

/** A watch never shows an object that its selectors leave out, so we don't wait for ever. */
const RECHECK_MS = 30_000;

const deletionMark = (uid: string | undefined): string | undefined => uid && `deleted ${uid}`;

export class OwnWrites<Raw extends KubeObject> {
  readonly #cache: Cache<Raw>;
  readonly #holds = new Map<string, Hold<Raw>>();
  #lists = 0;

  constructor(cache: Cache<Raw>) {
    this.#cache = cache;
  }

  async track(key: string, request: Promise<Raw | undefined>, isRead = false): Promise<void> {
    const hold = this.#holdOf(key);
    const { epoch } = hold;
    const uid = this.#cache.shown(key)?.uid;
    hold.inFlight++;
    try {
      const object = await request;
      const watchedUid = hold.watched ? hold.watched.object?.metadata.uid : hold.firstUid;
      const goneUid = isRead ? watchedUid : uid;
      const mark = object ? object.metadata.resourceVersion : deletionMark(goneUid);
      if (mark === undefined && !isRead) return;
      const seen = (): boolean => mark !== undefined && hold.seen.has(mark);
      if (seen() && !hold.awaited) return;
      if (hold.epoch !== epoch && ((await this.#recheck(key)) || seen())) return;
      const before = this.#cache.shown(key)?.version;
      // If the watch is past this answer while an older one is still awaited, a list has skipped that one.
      const newest = seen() && hold.watched ? hold.watched.object : object;
      if (newest?.metadata.resourceVersion !== before) hold.epoch++;
      this.#await(key, hold, seen() ? undefined : mark);
      this.#cache.show(key, newest);
    } finally {
      hold.inFlight--;
      this.#tidy(key, hold);
    }
  }

  /** Whether the cache should take this watch event. */
  admitsEvent(key: string, object: Raw, deleted: boolean): boolean {
    const hold = this.#holds.get(key);
    if (!hold) return true;
    const { resourceVersion, uid } = object.metadata;
    for (const mark of [resourceVersion, deleted && deletionMark(uid)]) if (mark) hold.seen.add(mark);
    hold.watched = { object: deleted ? undefined : object };
    if (hold.awaited && !hold.seen.has(hold.awaited.mark)) return false;
    // The write's answer has put this very version into the cache.
    const isShown = !deleted && hold.awaited !== undefined && hold.awaited.mark === resourceVersion;
    this.#await(key, hold, undefined);
    this.#tidy(key, hold);
    return !isShown;
  }

  listBegins(): void {
    this.#lists++;
  }

  /** Whether the cache should take this item of a list, or its absence from the list. */
  admitsListed(key: string, object: Raw | undefined): boolean {
    const hold = this.#holds.get(key);
    if (!hold) return true;
    const version = object?.metadata.resourceVersion;
    // After an etcd restore, a version that we have seen before can come again.
    hold.seen = new Set(version === undefined ? [] : [version]);
    hold.watched = { object };
    hold.epoch++;
    if (hold.awaited?.lists === this.#lists && hold.awaited.mark !== version) return false;
    this.#await(key, hold, undefined);
    this.#tidy(key, hold);
    return true;
  }

  /** A list may have passed over the versions that are still awaited. */
  listEnded(): void {
    for (const [key, hold] of this.#holds) if (hold.awaited) void this.#recheck(key);
  }

  keys(): Iterable<string> {
    return this.#holds.keys();
  }

  clear(): void {
    for (const hold of this.#holds.values()) clearInterval(hold.awaited?.timer);
    this.#holds.clear();
  }

  #holdOf(key: string): Hold<Raw> {
    let hold = this.#holds.get(key);
    if (!hold) {
      const { version, uid } = this.#cache.shown(key) ?? {};
      hold = {
        inFlight: 0,
        seen: new Set(version === undefined ? [] : [version]),
        firstUid: uid,
        epoch: 0,
      };
      this.#holds.set(key, hold);
    }
    return hold;
  }

  #await(key: string, hold: Hold<Raw>, mark: string | undefined): void {
    clearInterval(hold.awaited?.timer);
    hold.awaited = undefined;
    if (mark === undefined || this.#holds.get(key) !== hold) return;
    const timer = setInterval(() => void this.#recheck(key), RECHECK_MS).unref();
    hold.awaited = { mark, lists: this.#lists, timer };
  }

  /** False if the read failed. */
  #recheck(key: string): Promise<boolean> {
    return this.track(key, this.#cache.read(key), true).then(
      () => true,
      () => false,
    );
  }

  #tidy(key: string, hold: Hold<Raw>): void {
    if (hold.inFlight === 0 && !hold.awaited) this.#holds.delete(key);
  }
}
