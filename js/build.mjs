// Bundles each src/NAME/index.ts and style.css into the Python package as NAME.js and NAME.css.
// Names as arguments limit the build to them; --check compares instead of writing.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { build } from "esbuild";

const { values, positionals } = parseArgs({
  options: { check: { type: "boolean" } },
  allowPositionals: true,
});
const root = import.meta.dirname;
const outdir = join(root, "../mistic_lab/widgets/static");
const names = positionals.length ? positionals : readdirSync(join(root, "src"));

const { outputFiles, metafile } = await build({
  absWorkingDir: root,
  entryPoints: names
    .flatMap((name) =>
      ["index.ts", "style.css"].map((file) => ({ in: `src/${name}/${file}`, out: name })),
    )
    .filter((entry) => existsSync(join(root, entry.in))),
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  metafile: true,
  write: false,
});

const problems = Object.keys(metafile.inputs)
  .filter((path) => !path.startsWith("src/"))
  .map((path) => `${path} is third-party code, which the bundles may not hold.`);

for (const { path, text } of outputFiles) {
  if (!values.check) writeFileSync(path, text);
  else if (!existsSync(path) || readFileSync(path, "utf8") !== text)
    problems.push(`${basename(path)} is stale: run "npm run build" in js/.`);
}
if (values.check && !positionals.length) {
  const built = new Set(outputFiles.map(({ path }) => basename(path)));
  for (const file of readdirSync(outdir))
    if (!built.has(file)) problems.push(`${file} has no source: delete it.`);
}

for (const problem of problems) console.error(problem);
process.exitCode = problems.length ? 1 : 0;
