/** Someone who looks at `kcc ui` in Chromium. Each test fails on an error in the console, or a request to another place. */
import { AxeBuilder } from '@axe-core/playwright';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchBrowser, urlOf } from '../support/browser.ts';
import { startCli } from '../support/cli.ts';

/** It would run, or at least make an element, if the page took it for HTML. */
export const MARKUP = '<img id=injected src=x onerror="document.title=1">';

class Visitor {
  errors = [];

  constructor(page, server, url) {
    Object.assign(this, { page, server, url });
    page.setDefaultTimeout(60_000);
    page.on(
      'console',
      (message) => ['error', 'warning'].includes(message.type()) && this.errors.push(message.text()),
    );
    page.on('pageerror', (error) => this.errors.push(error.message));
    page.on(
      'request',
      (request) => request.url().startsWith(url) || this.errors.push(`asked for ${request.url()}`),
    );
  }

  open(route = '') {
    return this.page.goto(this.url + route);
  }

  /** Goes on trying until the text of all that `selector` finds, joined by ` | `, passes the matcher. */
  sees(selector) {
    const textOf = async () =>
      (await this.page.locator(selector).allInnerTexts()).join(' | ').replace(/\s+/g, ' ').trim();
    return expect.poll(textOf);
  }

  click(role, name) {
    return this.page.getByRole(role, { name }).first().click();
  }

  /** Looks at what is on the screen now: wide and light, and then narrow and dark. */
  async audit() {
    const { page } = this;
    for (const [colorScheme, width] of [
      ['dark', 640],
      ['light', 1280],
    ]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      const { violations, passes } = await new AxeBuilder({ page }).setLegacyMode().analyze();
      expect(
        violations.flatMap(({ id, nodes }) =>
          nodes.map(({ html, failureSummary }) => [id, html, failureSummary]),
        ),
      ).toEqual([]);
      expect(passes.map(({ id }) => id)).toContain('color-contrast');
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
    }
    expect(await page.locator('#injected').count()).toBe(0);
  }
}

/** Gives a function that starts a command and opens the page that it serves. */
export function useBrowser() {
  let browser;
  beforeAll(async () => void (browser = await launchBrowser()));
  afterAll(() => browser?.close());
  return async (args, env) => {
    const server = startCli(args, env);
    onTestFinished(async () => void (await server.stop()));
    const context = await browser.newContext({ permissions: ['clipboard-read', 'clipboard-write'] });
    const visitor = new Visitor(await context.newPage(), server, await urlOf(server));
    onTestFinished(async () => {
      const errors = [...visitor.errors];
      await context.close();
      expect(errors).toEqual([]);
    });
    await visitor.open();
    return visitor;
  };
}
