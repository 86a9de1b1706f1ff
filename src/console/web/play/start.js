import { native, path } from '../api.js'
import { announce } from '../changes.js'

const PERSONA = 'tavernd.persona'

/** The persona that this browser last began a chat with. */
export function lastPersona() {
  return localStorage.getItem(PERSONA)
}

/** @param {{characterId: string, userId?: string, presetId?: string}} choice */
export async function startChat(choice) {
  const story = await native.post('/playthroughs', choice)
  localStorage.setItem(PERSONA, choice.userId ?? '')
  openChat(story)
}

/** @param {import('../types.js').Story} story One that has just been made. */
export function openChat({ playthrough }) {
  announce('playthroughs')
  location.hash = path`#/play/${playthrough.id}`
}
