// Writes the TypeScript types of the server's OpenAPI schema. `python` must have linepatrol.

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import openapiTS, { astToString } from "openapi-typescript";

const schema = execFileSync("python", ["-m", "linepatrol.server.openapi"], { encoding: "utf8" });
const syntaxTree = await openapiTS(JSON.parse(schema), { defaultNonNullable: false });
writeFileSync(new URL("../src/api/schema.d.ts", import.meta.url), astToString(syntaxTree));
