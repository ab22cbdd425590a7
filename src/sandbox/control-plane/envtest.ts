/** The control-plane archives that kubernetes-sigs/controller-tools publishes for envtest. */

export interface Archive {
  url: string;
  sha512: string;
}

const RELEASE = 'envtest-v1.34.1';
const SHA512 = new Map([
  [
    'darwin-amd64',
    'd9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0',
  ],
  [
    'darwin-arm64',
    '43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809',
  ],
  [
    'linux-amd64',
    'c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd',
  ],
  [
    'linux-arm64',
    'bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903',
  ],
]);

export function envtestArchive(platform: string, arch: string): Archive | undefined {
  const target = `${platform}-${arch === 'x64' ? 'amd64' : arch}`;
  const sha512 = SHA512.get(target);
  const releases = 'https://github.com/kubernetes-sigs/controller-tools/releases/download';
  return sha512 ? { url: `${releases}/${RELEASE}/${RELEASE}-${target}.tar.gz`, sha512 } : undefined;
}
