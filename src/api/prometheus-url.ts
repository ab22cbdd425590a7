/**
 * The form of `--prometheus-url`, as a pattern, since Helm checks it too. It has no place for a password, which
 * anyone who may list pods could read.
 */
export const PROMETHEUS_URL =
  'https?://([-_.a-zA-Z0-9]+|\\[[0-9a-fA-F:.]+\\])(:[0-9]{1,5})?(/[-_.~%:/a-zA-Z0-9]*)?';
export const PROMETHEUS_URL_FORM =
  'an http or https URL with no password or query, such as http://prometheus.monitoring:9090';
