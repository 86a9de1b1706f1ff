// OpenAI's own packages, against /v1.

import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { join } from 'node:path'
import test from 'node:test'
import { promisify } from 'node:util'
import OpenAI from 'openai'
import { ROOT, serve, TOKEN } from './support.js'

test('the package for Node plays, streams, runs a tool and retries', async (t) => {
  const { origin, requests, importCard, chatCount } = await serve(t)
  await importCard()
  const client = new OpenAI({ baseURL: `${origin}/v1`, apiKey: TOKEN })
  const model = (await client.models.list()).data[0]?.id ?? ''
  assert.equal((await client.models.retrieve(model)).id, 'Marigold')

  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: 'user', content: 'Hi' }]
  const { choices, usage } = await client.chat.completions.create({ model, messages })
  assert.ok(choices[0])
  assert.deepEqual([choices[0].message.content, usage?.total_tokens], ['echo: Hi', 18])

  messages.push(choices[0].message, { role: 'user', content: 'More' })
  const streamed = await client.chat.completions.stream({ model, messages }).finalMessage()
  assert.equal(streamed.content, 'echo: More')

  messages.push(streamed, { role: 'user', content: 'Roll' })
  const roll = { name: 'roll', description: 'A die.', parameters: {}, function: (given: string) => `rolled ${given}` }
  const tools = [{ type: 'function' as const, function: roll }]
  const runner = client.chat.completions.runTools({ model, messages, tools, stream: true })
  assert.equal(await runner.finalContent(), 'echo: rolled {"sides":6}')

  // The first attempt is given up once the model has it.
  let attempts = 0
  const impatient = client.withOptions({
    fetch: async (url, init) => {
      if (attempts++) return fetch(url, init)
      const giveUp = new AbortController()
      fetch(url, { ...init, signal: giveUp.signal }).catch(() => {})
      while (requests.length < 5) await new Promise((resolve) => setTimeout(resolve, 10))
      giveUp.abort()
      throw new Error('the connection was lost')
    },
  })
  const late = await impatient.chat.completions.create({
    model,
    messages: [...runner.messages, { role: 'user', content: 'slow' }],
  })
  assert.deepEqual([late.choices[0]?.message.content, attempts], ['echo: slow', 2])
  assert.deepEqual([requests.length, await chatCount()], [5, 1])

  await assert.rejects(client.chat.completions.create({ model: 'Nobody', messages }), OpenAI.NotFoundError)
  await assert.rejects(client.withOptions({ apiKey: 'wrong' }).models.list(), OpenAI.AuthenticationError)
})

test('the package for Python plays, streams and runs a tool', async (t) => {
  const { origin, requests, importCard, chatCount } = await serve(t)
  await importCard()
  const env = { ...process.env, OPENAI_BASE_URL: `${origin}/v1`, OPENAI_API_KEY: TOKEN }
  await promisify(execFile)(process.env.PYTHON ?? 'python3', [join(ROOT, 'tests/clients/sdk.py')], { env })
  assert.deepEqual([requests.length, await chatCount()], [4, 1])
})
