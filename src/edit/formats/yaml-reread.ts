/** The second parser of YAML, on js-yaml's events. */
import { EVENT_ID, getScalarValue, parseEvents, SCALAR_STYLE, YAMLException } from 'js-yaml';
import type { Event, ScalarEvent } from 'js-yaml';
import { setKey } from '../../api/json.ts';
import { MAX_NESTING } from '../../api/limits.ts';
import { resolvePlain, resolveTagged } from '../../api/values/yaml-scalars.ts';
import { atLine, atOffset, attempt } from '../refusal.ts';
import { spliced } from '../splices.ts';

const BEFORE_CLOSING_BRACKET = /^ *(?=[\]}])/gm;

function parse(text: string): { text: string; events: Event[] } {
  try {
    return { text, events: parseEvents(text, { maxDepth: MAX_NESTING + 5 }) };
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    throw atLine((error.mark?.line ?? 0) + 1, `not valid YAML: ${error.reason}`);
  }
}

function isBlockScalar(event: Event | undefined): event is ScalarEvent {
  return event?.type === EVENT_ID.SCALAR && event.style >= SCALAR_STYLE.LITERAL_BLOCK;
}

/**
 * Go's reader takes a closing bracket right beneath its key, and js-yaml doesn't. So each line that starts with one
 * gets one more space, except in a block scalar, where that would count.
 */
function eventsOf(given: string): ReturnType<typeof parse> {
  const asGiven = attempt(() => parse(given));
  if (asGiven.ok) return asGiven.value;
  const { text, events } = parse(given.replace(BEFORE_CLOSING_BRACKET, '$& '));
  const restored = events.filter(isBlockScalar).map(({ valueStart: start, valueEnd: end }) => ({
    start,
    end,
    text: text.slice(start, end).replace(BEFORE_CLOSING_BRACKET, (spaces) => spaces.slice(1)),
  }));
  return parse(spliced(text, restored));
}

/** Whether the last line is part of a block scalar. To Go's reader, so is its line end. */
export function endsInBlockScalar(source: string): boolean {
  const parsed = attempt(() => eventsOf(source));
  if (!parsed.ok) return false;
  const { text, events } = parsed.value;
  const last = events.findLast(({ type }) => type !== EVENT_ID.POP);
  return isBlockScalar(last) && last.valueEnd >= text.length && getScalarValue(text, last).endsWith('\n');
}

function scalarOf(text: string, event: ScalarEvent): unknown {
  const value = getScalarValue(text, event);
  if (event.tagStart >= 0) return resolveTagged(value, text.slice(event.tagStart, event.tagEnd));
  return event.style === SCALAR_STYLE.PLAIN ? resolvePlain(value) : value;
}

export function rereadYaml(source: string): unknown {
  const { text, events } = eventsOf(source);
  const anchors = new Map<string, unknown>();
  let at = 0;

  function children(): [unknown, Event][] {
    const found: [unknown, Event][] = [];
    for (let event; (event = events[at++]) && event.type !== EVENT_ID.POP;)
      found.push([valueOf(event), event]);
    return found;
  }

  function mapOf(items: [unknown, Event][]): object {
    const [map, merged] = [{}, [] as unknown[]];
    for (let i = 0; i < items.length; i += 2) {
      const [[name, event], [value]] = items.slice(i, i + 2) as [[unknown, Event], [unknown]];
      const key = event.type === EVENT_ID.SCALAR ? getScalarValue(text, event) : String(name);
      if (key === '<<') merged.push([value].flat().reverse());
      else setKey<unknown>(map, key, value);
    }
    return merged.length > 0
      ? Object.fromEntries([...merged.flat(), map].flatMap((it) => Object.entries(it ?? {})))
      : map;
  }

  function valueOf(event: Event): unknown {
    if (!('anchorStart' in event)) return children()[0];
    const anchor = event.anchorStart < 0 ? undefined : text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) {
      if (anchors.has(anchor ?? '')) return anchors.get(anchor ?? '');
      throw atOffset(text, event.anchorStart, 'not valid YAML: an alias has no anchor');
    }
    const value =
      event.type === EVENT_ID.SCALAR
        ? scalarOf(text, event)
        : event.type === EVENT_ID.MAPPING
          ? mapOf(children())
          : children().map(([item]) => item);
    if (anchor !== undefined) anchors.set(anchor, value);
    return value;
  }

  const documents = children()
    .map(([root]) => root as [unknown, Event])
    .filter(([, event]) => event.type !== EVENT_ID.SCALAR || event.valueStart >= 0)
    .map(([value]) => value);
  return documents.length > 1 ? documents : documents.length === 1 ? documents[0] : {};
}
