// Fails if the committed bundle differs from a fresh build.

import { globSync, mkdtempDisposableSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build, resolveConfig } from "vite";

function readFiles(directory: string): Map<string, Buffer> {
  const paths = globSync("**/*.*", { cwd: directory });
  return new Map(paths.map((path) => [path, readFileSync(join(directory, path))]));
}

using scratchDirectory = mkdtempDisposableSync(join(tmpdir(), "linepatrol-bundle-"));
await build({ logLevel: "warn", build: { outDir: scratchDirectory.path } });

const bundleDirectory = (await resolveConfig({}, "build")).build.outDir;
const expected = readFiles(scratchDirectory.path);
const actual = readFiles(bundleDirectory);
const stalePaths = [...new Set([...expected.keys(), ...actual.keys()])].filter(
  (path) => !expected.get(path)?.equals(actual.get(path) ?? Buffer.of()),
);
if (stalePaths.length > 0) {
  console.error(
    `Bundle '${bundleDirectory}' differs from its source in ${stalePaths.join(", ")}. ` +
      "Run 'npm run build' in frontend/ and commit the result.",
  );
  process.exitCode = 1;
}
