// The sandbox has its own lodash, Zod and YAML. Here the npm packages say what each call must give.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import lodash from 'lodash'
import YAML from 'yaml'
import { z } from 'zod'
import { LODASH, YAML_CALLS, ZOD } from './support/library-calls.js'
import { openTavern } from './support/tavern.js'

/** Few enough for one template's time on a slow machine. */
const AT_ONCE = 25
/** JSON that keeps what plain JSON would lose. */
const SHOW = `((value) => JSON.stringify([value], (key, it) => (it === undefined || it !== it ? '(' + it + ')' : it)))`

for (const [name, calls] of Object.entries({ lodash: LODASH, Zod: ZOD, YAML: YAML_CALLS })) {
  test(`${name} gives in the sandbox what the npm package gives`, async (t) => {
    const { api } = await openTavern(t)
    const differences = []
    for (let from = 0; from < calls.length; from += AT_ONCE) {
      const batch = calls.slice(from, from + AT_ONCE)
      // Braces would be taken for macros.
      const encoded = batch.map((call) => `decodeURIComponent("${encodeURIComponent(`${SHOW}(${call})`)}")`)
      const description = `<% _, z, YAML %>${encoded.map((code) => `<%- (0, eval)(${code}) %>`).join('\n')}`
      const { character } = await api('POST', '/tavernd/v1/library/import', { name: 'Calls', description })
      const { playthrough } = await api('POST', '/tavernd/v1/playthroughs', { characterId: character.id })
      const { renderings, diagnostics } = await api('POST', `/tavernd/v1/playthroughs/${playthrough.id}/preview`, {})
      assert.deepEqual(diagnostics, [], batch.join('\n'))
      const results = renderings[0].result.split('\n')
      for (const [at, call] of batch.entries()) {
        const real = new Function('_', 'z', 'YAML', `return ${SHOW}(${call})`)(lodash, z, YAML)
        if (results[at] !== real) differences.push(`${call}\n  npm     ${real}\n  sandbox ${results[at]}`)
      }
    }
    assert.equal(differences.length, 0, differences.join('\n'))
  })
}
