// The box that the player writes in. Its text survives the tab, and a send that fails.

/** @import { Send } from '../types.js' */
/** @import { Feed } from './feed.js' */
import { ApiError } from '../api.js'
import { t } from '../i18n.js'
import { button, iconButton, notice } from '../ui/controls.js'
import { fill, h } from '../ui/dom.js'
import { choosePictures, PICTURE_TYPES } from '../ui/pictures.js'
import { askBeforeLeaving, typedCopy } from '../ui/typed.js'
import { stoppable } from '../ui/waiting.js'
import { attachments } from './attachments.js'
import { playRounds, speakerBar } from './cues.js'

/** @param {Feed} feed @param {() => void} onSend @param {AbortSignal} signal */
export function composer(feed, onSend, signal) {
  const { id } = feed.story.playthrough
  const copy = typedCopy(`${id}.message`)
  const box = h('textarea', {
    rows: 1,
    autofocus: true,
    ariaLabel: t('Message'),
    value: copy.read() ?? '',
  })
  const send = iconButton('send', t('Send'), () => submit())
  const stop = iconButton('stop', t('Stop'), () => feed.stop())
  const [problem, progress] = [h('div'), h('div')]
  const attached = attachments(id, keep)
  send.classList.add('send')

  const more = iconButton('more', t('More ways to play'), () => showTray(Boolean(tray.hidden)))
  /** @param {string} label @param {() => unknown} action */
  const way = (label, action) =>
    button(label, async () => {
      await action()
      showTray(false)
    })
  const otherSends = [
    way(t('Send without a reply'), () => submit({ reply: false })),
    way(t('Send as the narrator'), () => submit({ narrator: true })),
  ]
  const tray = h(
    'div.tray',
    {},
    way(t('Attach pictures'), async () => attached.add(await choosePictures({ multiple: true }))),
    otherSends,
    way(t('Write for me'), impersonate),
    way(t('Go on without me'), () => feed.send({ text: '' }).then(onSend)),
    way(t('Let the scene go on'), () => playRounds(feed).then(onSend)),
    way(t('Regenerate'), () => feed.act('regenerate').then(onSend)),
  )

  async function impersonate() {
    showTray(false)
    const text = await stoppable(progress, t('Writing for you…'), (signal) => feed.impersonate(signal))
    if (text) restore(text)
  }

  /** @param {boolean} open */
  function showTray(open) {
    if (!open && tray.contains(document.activeElement)) more.focus()
    tray.hidden = !open
    more.ariaExpanded = String(open)
  }

  // The same message keeps its key, so sending it again after a lost answer does not double it.
  let idempotencyKey = ''
  function changed() {
    idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join('-')
    enable()
  }

  function keep() {
    changed()
    copy.write(box.value || null)
  }

  function enable() {
    more.disabled = feed.gone
    for (const control of [send, ...otherSends])
      control.disabled = feed.gone || (!box.value.trim() && attached.isEmpty())
  }

  /** @param {Partial<Send>} [manner] */
  async function submit(manner) {
    const text = box.value
    const { pictures, sent } = attached.pack()
    onSend()
    try {
      await feed.send({ text: text.trim() && text, pictures, idempotencyKey, ...manner })
    } catch (error) {
      if (!(error instanceof ApiError && error.code === 'MODEL_NOT_CONFIGURED')) throw error
      const link = h('a', { href: '#/settings' }, t('Connect a model'))
      return fill(problem, notice('warn', h('p', {}, t('No model is connected yet.'), ' ', link)))
    }
    // Whatever was typed meanwhile stays.
    if (box.value.startsWith(text)) box.value = box.value.slice(text.length)
    sent()
    box.focus()
  }

  /** Puts a text before whatever has been typed since. @param {string} text @param {Blob[]} [pictures] */
  function restore(text, pictures = []) {
    // Another tab may have put it there already.
    if (!box.value.startsWith(`${text}\n\n`) && box.value !== text)
      box.value = [text, box.value].filter(Boolean).join('\n\n')
    box.dispatchEvent(new Event('input', { bubbles: true }))
    box.focus()
    return attached.add(pictures)
  }

  function show() {
    const { cast, playthrough } = feed.story
    box.placeholder = cast ? t('Write to the group…') : t('Write to {name}…', { name: playthrough.characterName })
    stop.hidden = !feed.story.unfinished?.running
    fill(problem, feed.problem && notice('warn', feed.problem))
    enable()
  }

  box.oninput = keep
  box.onpaste = ({ clipboardData }) => {
    // An office program also puts a picture of the copied text there.
    if (clipboardData?.files.length && !clipboardData.types.includes('text/rtf'))
      return attached.add([...clipboardData.files])
  }
  box.onkeydown = (event) => {
    if (event.key === 'Escape' && !stop.hidden) stop.click()
    // Enter also confirms a word in a Chinese input method, and is the only way to a new line on a phone.
    const isComposing = event.isComposing || event.keyCode === 229
    if (event.key !== 'Enter' || event.shiftKey || isComposing || matchMedia('(pointer: coarse)').matches) return
    event.preventDefault()
    send.click()
  }
  feed.addEventListener('story', show, { signal })
  // Two tabs share the copy, so each shows it, or one would overwrite the other's.
  copy.follow((text) => {
    box.value = text
    changed()
  }, signal)
  askBeforeLeaving(() => !attached.isEmpty() || box.value !== (copy.read() ?? ''), signal)
  changed()
  show()
  showTray(false)
  const row = h('div.composer-box', {}, more, box, stop, send)
  const element = h(
    'div.composer',
    {},
    problem,
    progress,
    speakerBar(feed, onSend, signal),
    tray,
    attached.element,
    row,
  )
  // Anywhere else on the page, a picture is taken for a card.
  element.ondrop = (event) => {
    const files = [...(event.dataTransfer?.files ?? [])]
    if (!files.length || !files.every(({ type }) => PICTURE_TYPES.includes(type))) return
    event.preventDefault()
    event.stopPropagation()
    document.documentElement.classList.remove('dropping')
    return attached.add(files)
  }
  return { element, text: () => box.value, restore }
}
