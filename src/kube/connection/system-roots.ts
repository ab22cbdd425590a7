/** The authorities to trust when a kubeconfig names none: the system's, as for kubectl, and Node's own. */
import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import tls from 'node:tls';

/** Where the Linux distributions keep theirs. */
const BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const FOLDERS = ['/etc/ssl/certs', '/etc/pki/tls/certs'];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

function ifReadable<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}

/** Each in PEM. There are hundreds of small files, which are read far quicker without the event loop. */
export function systemRoots(env: NodeJS.ProcessEnv): string[] {
  const { SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS } = env;
  const files = [SSL_CERT_FILE || BUNDLES, NODE_EXTRA_CA_CERTS || []].flat();
  for (const folder of SSL_CERT_DIR ? SSL_CERT_DIR.split(delimiter) : FOLDERS)
    for (const name of ifReadable(() => readdirSync(folder))) files.push(join(folder, name));
  // From 22.15 on, Node can also ask the stores of macOS and Windows.
  const { getCACertificates } = tls as { getCACertificates?: (type: 'system') => string[] };
  const texts = [...tls.rootCertificates, ...(getCACertificates?.('system') ?? [])];
  for (const file of files) texts.push(...ifReadable(() => [readFileSync(file, 'utf8')]));
  const certificates = texts.flatMap((text) => text.match(CERTIFICATE) ?? []);
  return [...new Map(certificates.map((pem) => [pem.replace(/\s/g, ''), pem])).values()];
}
