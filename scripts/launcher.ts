#!/usr/bin/env node
/**
 * The built CLI's first file, which runs as CommonJS. Compiling is much of a quick command's time, so it turns on
 * Node's compile cache (Node 22.8 and later) before it loads the rest. NODE_COMPILE_CACHE names another folder, and
 * NODE_DISABLE_COMPILE_CACHE=1 turns the cache off.
 */
import module from 'node:module';
import { join } from 'node:path';

/** These run for long, mostly in pods, where a cache would only cost memory. */
const UNCACHED = ['agent', 'controller', 'wait'];

const { enableCompileCache } = module as { enableCompileCache?: (dir: string) => unknown };
const { XDG_CACHE_HOME, HOME } = process.env;
// Node's default is the shared temporary folder, where another user could put code for us to run.
const caches = XDG_CACHE_HOME || (HOME && join(HOME, '.cache'));
if (caches && !UNCACHED.includes(process.argv[2] ?? ''))
  enableCompileCache?.(join(caches, 'kcc', 'compiled'));

// An agent spends its time in system calls, and its memory is paid on every node. V8's compilers take 4 MiB once they
// have run, and loading our modules is work enough to start them, so they go off first. With -f it plans, and keeps them.
if (process.argv[2] === 'agent' && !process.argv.some((word) => /^(-f|--filename)/.test(word))) {
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString('--max-optimized-bytecode-size=0');
  setFlagsFromString('--no-maglev');
  setFlagsFromString('--no-sparkplug');
}

// eslint-disable-next-line @typescript-eslint/no-require-imports
require('./main.js');
