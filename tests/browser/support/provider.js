// A template provider, over gRPC.

import { once } from 'node:events'
import { join } from 'node:path'
import { credentials, makeGenericClientConstructor } from '@grpc/grpc-js'
import { loadSync } from '@grpc/proto-loader'
import { ROOT } from './tavern.js'

const protos = loadSync('tavern/v1/templates.proto', { includeDirs: [join(ROOT, 'proto')] })
const service = /** @type {import('@grpc/grpc-js').ServiceDefinition} */ (protos['tavern.v1.Templates'])
const Templates = makeGenericClientConstructor(service, 'Templates')

/**
 * Offers the templates until the function that it gives is called. Its resolver `echo` answers with its config.
 * @param {string} origin @param {object[]} templates
 */
export async function provide(origin, templates) {
  const client = new Templates(new URL(origin).host, credentials.createInsecure(), { 'grpc.enable_http_proxy': 0 })
  /** @type {import('@grpc/grpc-js').ClientDuplexStream<object, {call?: {callId: object, config: {text: string}}}>} */
  const stream = client.Provide?.()
  const ended = new Promise((resolve) => stream.on('status', resolve).on('error', resolve))
  const provider = {
    providerId: 'test',
    title: 'Test provider',
    templates: templates.map((template) => ({ version: '1', role: 'PROMPT_ROLE_SYSTEM', ...template })),
  }
  stream.write({ register: { provider, resolverIds: ['echo'] } })
  await once(stream, 'data')
  stream.on('data', ({ call }) => call && stream.write({ answer: { callId: call.callId, text: call.config.text } }))
  return async () => {
    stream.end()
    await ended
    client.close()
  }
}
