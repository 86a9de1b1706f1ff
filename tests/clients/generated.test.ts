// Clients that are generated from the API's own descriptions. No cast or `!` may help them.

import assert from 'node:assert/strict'
import test from 'node:test'
import { Code, ConnectError, createClient } from '@connectrpc/connect'
import { createGrpcWebTransport } from '@connectrpc/connect-web'
import createFetchClient from 'openapi-fetch'
import type { paths } from './generated/openapi.js'
import { Play } from './generated/tavern/v1/play_pb.js'
import { Resources } from './generated/tavern/v1/resources_pb.js'
import { CARD, headers, serve } from './support.js'

test('strict TypeScript from the OpenAPI document plays a turn', async (t) => {
  const api = createFetchClient<paths>({ baseUrl: (await serve(t)).origin, headers })
  const imported = await api.POST('/tavernd/v1/library/import', { body: JSON.parse(CARD.toString()) })
  assert.ok(imported.data?.character)
  const started = await api.POST('/tavernd/v1/playthroughs', { body: { characterId: imported.data.character.id } })
  assert.ok(started.data)
  const params = { path: { playthroughId: started.data.playthrough.id } }

  const send = '/tavernd/v1/playthroughs/{playthroughId}/send'
  const sent = await api.POST(send, { params, body: { text: 'Hi', wait: true } })
  assert.equal(sent.data?.reply?.text, 'echo: Hi')
  const story = await api.GET('/tavernd/v1/playthroughs/{playthroughId}', { params })
  assert.ok(story.data)
  const texts: string[] = story.data.turns.flatMap((turn) => turn.messages.map((message) => message.text))
  assert.deepEqual(texts, ['Hi', 'echo: Hi'])
  // @ts-expect-error An answer has no members but those of the document.
  assert.equal(story.data.turnz, undefined)

  // @ts-expect-error A send needs its text.
  const refused = await api.POST(send, { params, body: { wait: true } })
  assert.ok(refused.error)
  const code: string = refused.error.code
  assert.equal(code, 'INVALID_REQUEST')
})

test('a gRPC-Web client plays a turn, and watches it being written', async (t) => {
  const transport = createGrpcWebTransport({ baseUrl: (await serve(t)).origin })
  const play = createClient(Play, transport)
  const { character } = await createClient(Resources, transport).importCharacter({ content: CARD }, { headers })
  const { story } = await play.startPlaythrough({ characterId: character?.id }, { headers })
  const playthroughId = story?.playthrough?.id

  let draft = ''
  const watching = new AbortController()
  for await (const { update } of play.watchPlaythrough({ playthroughId }, { headers, signal: watching.signal })) {
    const event = update.case === 'event' ? update.value.event : undefined
    if (event?.case === 'idle') await play.sendTurn({ playthroughId, text: 'Hi' }, { headers })
    if (event?.case === 'text') draft += event.value
    if (event?.case === 'turnEnded') break
  }
  watching.abort()
  assert.equal(draft, 'echo: Hi')
  await assert.rejects(
    play.getPlaythrough({ playthroughId }),
    (error) => ConnectError.from(error).code === Code.Unauthenticated,
  )
})
