/** Every format's editor, for callers that can't wait for `loadEditor`. */
import type { EditFormat, Editor } from './editor.ts';
import { editor as env } from './env.ts';
import { editor as ini } from './ini.ts';
import { editor as json } from './json.ts';
import { editor as keyvalue } from './keyvalue.ts';
import { editor as toml } from './toml.ts';
import { editor as yaml } from './yaml.ts';

export const EDITORS: Record<EditFormat, Editor> = { toml, yaml, json, ini, keyvalue, env };
