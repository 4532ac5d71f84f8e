// tsconfig.json gives openapi-fetch this module in place of its helpers. Their `Readable` only
// removes write-only fields, of which the schema has none, but it widens each tuple to an array.

export * from "../../node_modules/openapi-typescript-helpers/dist/index.mjs";
export type Readable<T> = T;
