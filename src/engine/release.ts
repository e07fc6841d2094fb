/**
 * The release of the Temporal CLI that Amends installs. It is pinned because the engine's database is kept, and one
 * release may not open another's. Before raising it, run test/release with the new program.
 */
export const TEMPORAL_VERSION = '1.7.0';

/** conda-forge's package, and the SHA-256 of the program in it on the platform where that was taken. */
export const CONDA_PACKAGE: { spec: string; sha256?: string } =
  process.platform === 'linux' && process.arch === 'x64'
    ? {
        spec: `temporalio-cli=${TEMPORAL_VERSION}=h643be8f_0`,
        sha256: '6f50bfc7e0de99f61d117af39d261cab9ae7bb8a900f629ef354de79854c0060',
      }
    : { spec: `temporalio-cli==${TEMPORAL_VERSION}` };

/** The release's archive for this machine. Its `checksums.txt` is beside it. */
export function archiveUrl(): string {
  const arch = process.arch === 'x64' ? 'amd64' : process.arch;
  const ending = process.platform === 'win32' ? `windows_${arch}.zip` : `${process.platform}_${arch}.tar.gz`;
  return `https://github.com/temporalio/cli/releases/download/v${TEMPORAL_VERSION}/temporal_cli_${TEMPORAL_VERSION}_${ending}`;
}
