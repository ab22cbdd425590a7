/** The command that runs `kcc inspect` on a node, for a person to paste. */
import type { Reader } from '../fleet/reader.ts';
import type { NamespaceFlags } from './input/flags.ts';
import { shellWord } from './text/terminal.ts';

/** As the image has it. */
const IN_POD = ['node', '/opt/kcc/kcc.js', 'inspect'];

export async function inspectLine(
  reader: Reader,
  node: string,
  { namespace, stream, kubeconfig, context }: NamespaceFlags & { stream?: string },
): Promise<string> {
  // The Kubernetes layer is loaded only for a cluster.
  const { findAgent } = await import('../fleet/find-agent.ts');
  const place = await findAgent(reader, node, namespace);
  const line = (...words: string[]): string => words.map(shellWord).join(' ');
  const given = (name: string, value?: string): string[] =>
    value === undefined ? [] : [`--${name}=${value}`];
  const only = given('stream', stream);
  const kubectl = line(
    'kubectl',
    ...given('kubeconfig', kubeconfig),
    ...given('context', context),
    '-n',
    namespace,
  );
  switch (place.kind) {
    case 'pod':
      return `${kubectl} ${line('exec', place.pod, '--', ...IN_POD, ...place.flags, ...only)}`;
    case 'hidden': {
      const find = line(
        'get',
        'pod',
        '-l',
        place.labelSelector,
        '--field-selector',
        place.fieldSelector,
        '-o',
        'name',
      );
      return `${kubectl} exec "$(${kubectl} ${find})" -- ${line(...IN_POD, '--host-root=/host', ...only)}`;
    }
    case 'sandbox':
      return line('kcc', 'inspect', ...place.flags, ...only);
    case 'none':
      return `${line('kcc', 'inspect', ...only)}    # on ${node}`;
  }
}
