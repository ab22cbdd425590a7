/**
 * The file `type`, which the Service Binding specification demands in a folder beneath SERVICE_BINDING_ROOT. It lies
 * beside the stream's versions and is in none, so it is in no hash. A stream's own `type` is a link, and replaces it.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { entryAt, readImage } from '../disk/durable.ts';

const TYPE = 'kcc';

/** It doesn't yield, so it can't come between the steps of a swap. */
export function keepTypeFile(folder: string, wanted: boolean): void {
  const path = join(folder, 'type');
  const entry = entryAt(path);
  if (entry && !entry.isFile()) return;
  // A crash can leave ours empty.
  const text = entry && entry.size <= TYPE.length ? readImage(path)?.content.toString() : undefined;
  if (!wanted) {
    if (text === TYPE) fs.unlinkSync(path);
  } else if (!entry || text === '') {
    const temporary = join(folder, '..type_tmp');
    fs.rmSync(temporary, { force: true });
    fs.writeFileSync(temporary, TYPE, { flag: 'wx' });
    fs.chmodSync(temporary, 0o644);
    fs.renameSync(temporary, path);
  }
}
