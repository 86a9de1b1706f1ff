// The pictures that go with the next message.

import { t } from '../i18n.js'
import { iconButton } from '../ui/controls.js'
import { toast } from '../ui/dialogs.js'
import { fill, h } from '../ui/dom.js'
import { PICTURE_TYPES } from '../ui/pictures.js'

/** By chat, so that they outlast a visit to another page. @type {Map<string, {url: string}[]>} */
const waiting = new Map()

/** @param {string} chatId @param {() => void} onChange */
export function attachments(chatId, onChange) {
  const element = h('div.attachments')
  /** As `data:` URLs, which the page may show, and whose end is what the API takes. @type {{url: string}[]} */
  let held = waiting.get(chatId) ?? []

  /** @param {typeof held} pictures */
  function hold(pictures) {
    held = pictures
    waiting.set(chatId, held)
    draw()
    onChange()
  }

  function draw() {
    const tiles = held.map((picture) => {
      const remove = iconButton('close', t('Remove the picture'), () => drop([picture]))
      return h('div', {}, h('img', { alt: t('Picture'), src: picture.url }), remove)
    })
    fill(element, tiles)
  }

  /** @param {typeof held} pictures */
  function drop(pictures) {
    hold(held.filter((picture) => !pictures.includes(picture)))
  }

  /** @param {Blob[]} files */
  async function add(files) {
    if (files.some(({ type }) => !PICTURE_TYPES.includes(type))) {
      return toast(t('A picture must be a PNG, JPEG, WebP or GIF.'), 'bad')
    }
    const urls = await Promise.all(files.map(dataUrl))
    hold([...held, ...urls.map((url) => ({ url }))])
  }

  /** Those that are here now, in base64. `sent` leaves any that were added meanwhile. */
  function pack() {
    const packed = held
    return { pictures: packed.map(({ url }) => url.slice(url.indexOf(',') + 1)), sent: () => drop(packed) }
  }
  draw()
  return { element, add, pack, isEmpty: () => !held.length }
}

/** @param {Blob} file @returns {Promise<string>} */
function dataUrl(file) {
  const reader = new FileReader()
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(String(reader.result))
    reader.onerror = () => reject(reader.error)
    reader.readAsDataURL(file)
  })
}
