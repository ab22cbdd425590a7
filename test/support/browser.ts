import { chromium, type Browser } from 'playwright-core';
import { findProgram } from '../../src/sandbox/control-plane/binaries.ts';
import type { Service } from '../../src/sandbox/service.ts';

export function chromiumPath(): string | undefined {
  return findProgram('chromium', { PATH: process.env.PATH });
}

/** The machine's own Chromium. Playwright runs it without its sandbox, which doesn't work for root. */
export function launchBrowser(): Promise<Browser> {
  const executablePath = chromiumPath();
  if (!executablePath)
    throw new Error('chromium is not on the PATH: install it, as with apt-get install chromium');
  return chromium.launch({ executablePath });
}

/** The address that `kcc ui` or `kcc sandbox --ui` prints. */
export async function urlOf(ui: Service): Promise<string> {
  const url = (): string | undefined => /http:\/\/127\.0\.0\.1:\d+\/\w{32}\//.exec(ui.logs())?.[0];
  await ui.waitUntil(() => url() !== undefined);
  return url() ?? '';
}
