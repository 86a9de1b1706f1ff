// Language and sizes are the server's, and shared with its other frontends. The theme is this browser's.
// The server takes the interface's size only with a language, so until one is chosen that size stays here too.

import { v1 } from '../api.js'
import { announce } from '../changes.js'
import { t } from '../i18n.js'
import { field, select } from '../ui/controls.js'
import { h } from '../ui/dom.js'

const THEME = 'tavernd.theme'
const SCALE = 'tavernd.scale'
const SCALES = Array.from({ length: 16 }, (_, step) => 75 + 5 * step)
const LANGUAGES = [
  { id: 'en', name: 'English' },
  { id: 'zh-CN', name: '简体中文' },
]

let ui = { locale: 'en', scale: 1, rpFollowCharacter: true }
let hasLanguage = false
let conversation = { textScale: 1, actionScale: 1 }

export async function loadPreferences() {
  const root = document.documentElement
  root.style.colorScheme = localStorage.getItem(THEME) ?? ''
  const browsers = navigator.language.startsWith('zh') ? 'zh-CN' : 'en'
  // For the message, if the first reading fails.
  if (!hasLanguage) root.lang = browsers
  const [stored, shown] = await Promise.all([v1.get('/ui-settings'), v1.get('/conversation-settings')])
  const { locale, scale, rpFollowCharacter } = stored.settings
  hasLanguage = !stored.isDefault
  ui = { locale, scale, rpFollowCharacter }
  if (!hasLanguage) ui = { ...ui, locale: browsers, scale: Number(localStorage.getItem(SCALE) ?? scale) }
  conversation = { textScale: shown.settings.textScale, actionScale: shown.settings.actionScale }

  root.lang = ui.locale
  root.style.setProperty('--scale', String(ui.scale))
  root.style.setProperty('--text-scale', String(conversation.textScale))
  root.style.setProperty('--action-scale', String(conversation.actionScale))
}

export function languageSelect() {
  return Object.assign(
    select(LANGUAGES, ui.locale, (locale) => saveUi({ locale })),
    { ariaLabel: t('Language') },
  )
}

export function preferenceFields() {
  const themes = [
    { id: '', name: t('As the system') },
    { id: 'light', name: t('Light') },
    { id: 'dark', name: t('Dark') },
  ]
  return h(
    'div.fields',
    {},
    field(t('Language'), languageSelect()),
    field(t('Theme'), select(themes, localStorage.getItem(THEME), saveTheme)),
    scaleField(t('Interface size'), ui.scale, (scale) => saveUi({ scale })),
    scaleField(t('Message text size'), conversation.textScale, (textScale) => saveConversation({ textScale })),
    scaleField(t('Message button size'), conversation.actionScale, (actionScale) => saveConversation({ actionScale })),
  )
}

/** @param {string} label @param {number} scale @param {(scale: number) => unknown} save */
function scaleField(label, scale, save) {
  const choices = SCALES.map((percent) => ({ id: String(percent / 100), name: `${percent}%` }))
  const control = select(choices, String(scale), (id) => save(Number(id)))
  return field(label, control)
}

/** @param {Partial<typeof ui>} change */
async function saveUi(change) {
  if (hasLanguage || change.locale) await v1.put('/ui-settings', { ...ui, ...change })
  else localStorage.setItem(SCALE, String(change.scale))
  Object.assign(ui, change)
  announce('preferences')
}

/** @param {Partial<typeof conversation>} change */
async function saveConversation(change) {
  await v1.put('/conversation-settings', Object.assign(conversation, change))
  announce('preferences')
}

/** @param {string} theme */
function saveTheme(theme) {
  localStorage.setItem(THEME, theme)
  announce('preferences')
}
