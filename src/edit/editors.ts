/** Every format's editor, for callers that can't wait for `loadEditor`. */
import type { EditFormat, Editor } from './editor.ts';
import { editor as env } from './formats/env.ts';
import { editor as ini } from './formats/ini.ts';
import { editor as json } from './formats/json.ts';
import { editor as keyvalue } from './formats/keyvalue.ts';
import { editor as toml } from './formats/toml.ts';
import { editor as yaml } from './formats/yaml.ts';

export const EDITORS: Record<EditFormat, Editor> = { toml, yaml, json, ini, keyvalue, env };
