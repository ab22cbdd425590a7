import fs from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import { tempDir } from '../support/temp-dir.ts';
import { TestNode } from './test-node.ts';

const CHANGES = 'open mkdir mkdtemp writeFile ftruncate rename symlink unlink rm rmdir'.split(' ');

/**
 * Runs `job`, and copies the node after each change that its agent makes to the disk. A copy is what a kill at that
 * moment would leave, so one run gives every point at which the agent can die. Their agents aren't started yet.
 */
export async function killPoints(node: TestNode, job: () => Promise<unknown>) {
  const copies: string[] = [];
  const folder = tempDir();
  let inside = false;
  const spies = CHANGES.map((call) => {
    const original = fs[`${call}Sync`];
    return vi.spyOn(fs, `${call}Sync`).mockImplementation((...args) => {
      if (inside || (call === 'open' && args[1] !== 'wx')) return original(...args);
      inside = true;
      try {
        const result = original(...args);
        copies.push(join(folder, `${copies.length + 1}`));
        fs.cpSync(node.dir, copies.at(-1), { recursive: true, verbatimSymlinks: true });
        return result;
      } finally {
        inside = false;
      }
    });
  });
  await job().finally(() => spies.forEach((spy) => spy.mockRestore()));
  return copies.map((dir, i) => {
    const killed = new TestNode(dir);
    node.bundles.forEach((bundle, name) => killed.bundles.set(name, bundle));
    return { killed, step: `killed after change ${i + 1}` };
  });
}
