// The request that a preset's draft would send, in the inspector.

/** @import { Playthrough, Preview } from '../types.js' */
/** @import { OpenPreset } from './preset-draft.js' */
import { native } from '../api.js'
import { t } from '../i18n.js'
import { accountView } from '../inspect/inspector.js'
import { field, iconButton, notice, select } from '../ui/controls.js'
import { messageOf } from '../ui/dialogs.js'
import { fill, h, refresher } from '../ui/dom.js'
import { asRequest } from './preset-draft.js'

const REST_MS = 500
const RECENT_CHATS = 30

/**
 * It follows the draft by itself, unless that would call other programs with every pause in the typing.
 * @param {OpenPreset} preset @param {() => boolean} callsProviders @param {AbortSignal} signal
 */
export function draftRequest({ route, draft }, callsProviders, signal) {
  const [choices, view] = [h('div.fields'), h('div.stack')]
  const stale = notice('neutral', t('The draft has changed since. Refresh calls the providers of its templates again.'))
  const text = h('input', { oninput: follow })
  let chat = select([], undefined)
  let shown = ''
  let timer = 0
  const request = () => ({ ...asRequest(draft.values), playthroughId: chat.value, text: text.value || undefined })

  const refresh = refresher(view, async () => {
    shown = JSON.stringify(request())
    stale.hidden = true
    try {
      /** @type {Preview} */
      const preview = await native.post(`${route}/preview`, request())
      return await accountView({ assembly: preview, texts: preview.texts, raw: preview.body, speaker: preview.speaker })
    } catch (error) {
      return notice('bad', messageOf(error))
    }
  })

  function follow() {
    clearTimeout(timer)
    if (element.hidden || JSON.stringify(request()) === shown) return
    if (callsProviders()) stale.hidden = false
    else timer = window.setTimeout(() => signal.aborted || refresh(), REST_MS)
  }

  async function open() {
    /** @type {{playthroughs: Playthrough[]}} */
    const { playthroughs } = await native.get(`/playthroughs?limit=${RECENT_CHATS}`)
    const chats = playthroughs.map(({ id, characterName, title }) => ({ id, name: `${characterName} · ${title}` }))
    chat = select([...chats, { id: '', name: t('No chat') }], chat.value || chats[0]?.id, () => void refresh())
    fill(choices, field(t('In the chat'), chat), field(t('Your next message'), text))
    element.hidden = false
    await refresh()
    element.focus()
  }

  const title = t('What the draft would send')
  const close = iconButton('close', t('Close'), () => Object.assign(element, { hidden: true }))
  const header = h('div.row.spread', {}, h('h2.grow', {}, title), iconButton('refresh', t('Refresh'), refresh), close)
  const element = h('aside.stack', { hidden: true, tabIndex: -1, ariaLabel: title }, header, choices, stale, view)
  draft.addEventListener('change', follow, { signal })
  return { element, open }
}
