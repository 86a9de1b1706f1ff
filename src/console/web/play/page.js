// A chat: its story, the composer, and a panel for its setup or the inspector.

/** @import { Target } from '../inspect/account.js' */
/** @import { Child } from '../ui/dom.js' */
import { path } from '../api.js'
import { announce, onChange } from '../changes.js'
import { t } from '../i18n.js'
import { draftInspector, replyInspector } from '../inspect/inspector.js'
import { button, iconButton, notice } from '../ui/controls.js'
import { messageOf } from '../ui/dialogs.js'
import { fill, h, refresher } from '../ui/dom.js'
import { menuButton } from '../ui/layout.js'
import { castNames } from './cast.js'
import { composer } from './composer.js'
import { Feed } from './feed.js'
import { setupView } from './setup.js'
import { stateButton } from './state.js'
import { transcript } from './transcript.js'

/** How long typing must rest before the draft is inspected again, which calls its templates' resolvers. */
const SETTLE_MS = 600

/** A link may name a message to open at, and the index of its turn. @param {AbortSignal} signal @param {string} id */
export async function playPage(signal, id, messageId = '', turnIndex = '') {
  const feed = await Feed.open(id, signal)
  if (turnIndex) await feed.showFrom(Number(turnIndex))
  const panel = sidePanel(signal)
  const inspect = (/** @type {Target} */ target) => panel.open(t('What the model saw'), () => replyInspector(target))
  const input = composer(feed, () => story.scrollToEnd(), signal)
  const story = await transcript({ feed, inspect, compose: input.restore }, signal)
  if (messageId) story.openAt(messageId)
  const inspectDraft = followDraft(feed, input, panel, signal)
  const openSetup = () => panel.open(t('Setup'), () => setupView(feed))

  const header = h(
    'header.play-head',
    {},
    menuButton(),
    heading(feed, signal),
    stateButton(feed, panel, signal),
    button(t('Inspect'), inspectDraft, { look: 'quiet', icon: 'inspect' }),
    button(t('Setup'), openSetup, { look: 'quiet', icon: 'sliders' }),
  )
  input.element.prepend(missingCard(feed, openSetup, signal))
  return h('div.play', {}, h('div.stage', {}, header, story.element, input.element), panel.element)
}

/** Shows itself while the chat has no card. @param {Feed} feed @param {() => unknown} choose @param {AbortSignal} signal */
function missingCard(feed, choose, signal) {
  const element = notice(
    'warn',
    t('The character of this chat has been deleted. Import it again, or choose another.'),
    h('div.row', {}, button(t('Choose a character'), choose)),
  )
  const update = () => {
    element.hidden = !feed.story.playthrough.characterMissing
  }
  feed.addEventListener('story', update, { signal })
  update()
  return element
}

/**
 * Gives the function that opens the draft's inspector, which then keeps up with the box and the story.
 * @param {Feed} feed @param {ReturnType<typeof composer>} input @param {ReturnType<typeof sidePanel>} panel
 * @param {AbortSignal} signal
 */
function followDraft(feed, input, panel, signal) {
  const state = () => JSON.stringify([input.text(), feed.story])
  let inspected = ''
  let timer = 0
  function content() {
    inspected = state()
    return draftInspector(feed.story.playthrough.id, input.text())
  }
  function catchUp() {
    // Drawing the same again would only close what the reader has unfolded.
    if (!signal.aborted && panel.shows(content) && state() !== inspected) panel.refresh()
  }
  function settle() {
    clearTimeout(timer)
    timer = window.setTimeout(catchUp, SETTLE_MS)
  }
  input.element.addEventListener('input', settle)
  feed.addEventListener('story', settle, { signal })
  return () => panel.open(t('What the model will see'), content)
}

/** @param {Feed} feed @param {AbortSignal} signal */
function heading(feed, signal) {
  let shown = feed.story.playthrough
  const [card, title] = [h('a'), h('small')]
  const update = () => {
    const { playthrough, cast } = feed.story
    if (JSON.stringify(playthrough) !== JSON.stringify(shown)) announce('playthroughs')
    shown = playthrough
    card.textContent = cast ? castNames(cast) : shown.characterName
    title.textContent = cast && shown.title === card.textContent ? '' : shown.title
    if (cast || shown.characterMissing) card.removeAttribute('href')
    else card.href = path`#/character/${shown.characterId}`
  }
  feed.addEventListener('story', update, { signal })
  update()
  return h('div.grow', {}, h('h1', {}, card), title)
}

/** @param {AbortSignal} signal */
function sidePanel(signal) {
  /** @type {() => Promise<Child>} */
  let render
  /** @type {Element | null} */
  let opener = null
  const title = h('h2.grow')
  const body = h('div.panel-body')
  const refresh = refresher(body, () => render().catch((error) => notice('bad', messageOf(error))))
  const buttons = [iconButton('refresh', t('Refresh'), refresh), iconButton('close', t('Close'), close)]
  const element = h('aside.panel', { hidden: true, tabIndex: -1 }, h('header', {}, title, buttons), body)
  element.onkeydown = (event) => void (event.key === 'Escape' && close())
  onChange('library', () => element.hidden || refresh(), signal)

  function close() {
    element.hidden = true
    if (opener instanceof HTMLElement) opener.focus()
  }

  /** @param {string} label @param {() => Promise<Child>} content */
  function open(label, content) {
    opener = document.activeElement
    render = content
    title.textContent = label
    fill(body, h('p.empty', {}, t('Reading…')))
    Object.assign(element, { hidden: false, ariaLabel: label }).focus()
    return refresh()
  }
  const shows = (/** @type {typeof render} */ content) => !element.hidden && render === content
  return { element, open, refresh, shows }
}
