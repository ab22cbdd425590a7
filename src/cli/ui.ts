import { InvalidArgumentError, type Command } from 'commander';
import type { Ui } from '../ui/server.ts';
import { addInputFlags, connectWith, type InputFlags } from './input/flags.ts';

interface Flags extends InputFlags {
  port?: number;
}

function portFlag(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535)
    throw new InvalidArgumentError('It must be from 0 to 65535.');
  return Number(text);
}

/** The flags that give a copied command the page's own input. */
function inputWords({ filename, kubeconfig, context }: Flags): string[] {
  if (filename) return filename.flatMap((path) => ['-f', path]);
  return [...(kubeconfig ? ['--kubeconfig', kubeconfig] : []), ...(context ? ['--context', context] : [])];
}

/** The server and the page are loaded only now, so that `kcc --help` and a plain sandbox do without them. */
export async function serveUi(flags: Flags): Promise<Ui> {
  const { filename, namespace, context, port = 0 } = flags;
  if (filename?.includes('-'))
    throw new Error("the page follows edits, so it can't read -: save the input in a file");
  const [{ startUi }, { followCluster, followFiles }] = await Promise.all([
    import('../ui/server.ts'),
    import('../fleet/follow.ts'),
  ]);
  return startUi({
    port,
    input: {
      files: filename !== undefined,
      name: filename?.join(', ') ?? context,
      words: inputWords(flags),
      namespace,
    },
    follow: (onNews, signal) =>
      filename
        ? followFiles(filename, onNews, signal)
        : followCluster(() => connectWith(flags), flags, onNews, signal),
  });
}

export function define(command: Command): void {
  command
    .description('Serve a read-only web page that follows the fleet.')
    .option('--port <number>', 'the port on 127.0.0.1 (default: a free one)', portFlag);
  addInputFlags(command, 'follow a file or a folder instead of the cluster (repeatable)')
    .addHelpText('after', '\nExample:\n  kcc init example fleet && kcc ui -f fleet')
    .action(async (flags: Flags) => {
      const ui = await serveUi(flags);
      console.log(ui.url);
      console.error('Open that in a browser. It changes nothing, and Ctrl-C ends it.');
      await new Promise((resolve) => ['SIGINT', 'SIGTERM'].forEach((name) => process.once(name, resolve)));
      await ui.stop();
    });
}
