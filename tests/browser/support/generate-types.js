// Writes the API's types from its OpenAPI document. Run by `npm run types`.

import { mkdir, readFile, writeFile } from 'node:fs/promises'
import openapiTS, { astToString } from 'openapi-typescript'

const OUT = new URL('../generated/', import.meta.url)
const text = await readFile(new URL('../../../docs/openapi.json', import.meta.url), 'utf8')

// A message is typed with all its members and no others, so that a misspelt one is an error.
const document = JSON.parse(text.replaceAll('tavern.v1.', ''), (_key, schema) =>
  schema?.type === 'object' && schema.properties
    ? { ...schema, required: Object.keys(schema.properties), additionalProperties: false }
    : schema,
)
const types = await openapiTS(document, { rootTypes: true, rootTypesNoSchemaPrefix: true })
await mkdir(OUT, { recursive: true })
await writeFile(new URL('openapi.d.ts', OUT), astToString(types))
