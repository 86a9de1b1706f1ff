// A chat: its story, the composer, and a panel for its setup or the inspector.

/** @import { Target } from '../inspect/account.js' */
import { path } from '../api.js'
import { announce } from '../changes.js'
import { tuning } from '../editors/tuning.js'
import { t } from '../i18n.js'
import { draftInspector, replyInspector } from '../inspect/inspector.js'
import { button, notice } from '../ui/controls.js'
import { h } from '../ui/dom.js'
import { menuButton } from '../ui/layout.js'
import { castNames } from './cast.js'
import { composer } from './composer.js'
import { rescueRewrites } from './failure.js'
import { Feed } from './feed.js'
import { mapView } from './map.js'
import { sidePanel } from './panel.js'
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
  /** @param {() => Target | undefined} target */
  const inspect = (target) => panel.open(t('What the model saw'), () => replyInspector(target()), target)
  const input = composer(feed, () => story.scrollToEnd(), signal)
  const chat = { feed, inspect, compose: input.restore }
  const story = await transcript(chat, signal)
  rescueRewrites(chat, signal)
  if (messageId) story.openAt(messageId)
  const inspectDraft = () =>
    panel.open(
      t('What the model will see'),
      () => draftInspector(id, input.text()),
      () => [input.text(), feed.story],
    )
  const onJump = async () => {
    panel.uncover()
    // Drawing another branch holds the view where it is.
    await story.draw()
    story.scrollToEnd()
  }
  const openMap = () =>
    panel.open(
      t('Branches'),
      () => mapView(feed, onJump),
      () => feed.story.turns.at(-1),
    )
  const openSetup = () => panel.open(t('Setup'), () => setupView(feed))

  let timer = 0
  function settle() {
    clearTimeout(timer)
    timer = window.setTimeout(panel.catchUp, SETTLE_MS)
  }
  input.element.addEventListener('input', settle)
  feed.addEventListener('story', panel.catchUp, { signal })

  const header = h(
    'header.play-head',
    {},
    menuButton(),
    heading(feed, signal),
    tuning(feed, signal),
    button(t('Branches'), openMap, { look: 'quiet', icon: 'fork' }),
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

/** @param {Feed} feed @param {AbortSignal} signal */
function heading(feed, signal) {
  let shown = feed.story.playthrough
  const [card, title] = [h('a'), h('small')]
  const update = () => {
    const { playthrough, cast } = feed.story
    if (feed.gone || JSON.stringify(playthrough) !== JSON.stringify(shown)) announce('playthroughs')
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
