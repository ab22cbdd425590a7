/** Makes what all rigs of a run share, before they start side by side. */
import { prepareRun } from '../../support/environment.ts';
import { buildImages } from './images.ts';
import { missingNeeds } from './needs.ts';
import { installDebian } from './root.ts';

export default async function setup(): Promise<() => void> {
  // The images' files inherit it, and the controller runs as another user.
  process.umask(0o022);
  const removeRun = await prepareRun();
  if (missingNeeds().length === 0) await Promise.all([installDebian(), buildImages()]);
  return removeRun;
}
