import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isJsonObject, type JsonObject } from '../../api/json.ts';
import { parseYamlValue } from '../../manifests/yaml/document.ts';
import { yamlOf } from '../text/yaml.ts';

/** Lets the user edit configs. Their text stays on disk until `discard`, so that a refusal loses no work. */
export class ConfigEditor {
  readonly dir = mkdtempSync(join(tmpdir(), 'kcc-override-'));

  /** `isUnchanged` says that no `--set` has changed the config yet. */
  edit(node: string, config: JsonObject, isUnchanged: boolean): JsonObject {
    const file = join(this.dir, `${node.slice(0, 200)}.yaml`);
    const toCancel = isUnchanged ? 'Leave it as it is to cancel' : 'It has your --set, so empty it to cancel';
    writeFileSync(file, `# spec.config for ${node}. ${toCancel}.\n${yamlOf(config)}`);
    const editor = process.env.KUBE_EDITOR || process.env.EDITOR || 'vi';
    const words = [...editor.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(
      (match) => match[1] ?? match[2] ?? match[0],
    );
    const { error, status } = spawnSync(words[0] ?? 'vi', [...words.slice(1), file], { stdio: 'inherit' });
    if (error) throw new Error(`can't run the editor ${editor} (${error.message}): set EDITOR`);
    if (status !== 0) throw new Error(`the editor ${editor} failed, so nothing was written`);
    const edited = parseYamlValue(readFileSync(file, 'utf8'));
    if (edited.ok && isJsonObject(edited.value)) return edited.value;
    throw new Error(`the config for ${node} ${edited.ok ? 'must be a map' : `is no YAML: ${edited.error}`}`);
  }

  discard(): void {
    rmSync(this.dir, { recursive: true, force: true });
  }
}
