// Controls that write what is typed into one member of an object. The form hears of it through `input`.

/** @import { Child } from '../ui/dom.js' */
import { t } from '../i18n.js'
import { field } from '../ui/controls.js'
import { h } from '../ui/dom.js'
import { tokenCount } from './tokens.js'

/** Tells the form of a change that no field made. @param {Element} element */
export function changed(element) {
  element.dispatchEvent(new Event('input', { bubbles: true }))
}

/** Side by side, as far as there is room. @param {Child[]} fields */
export function grid(...fields) {
  return h('div.fields', {}, ...fields)
}

/**
 * @template {string} K @param {string} label @param {Record<NoInfer<K>, string>} owner @param {K} key
 * @param {{hint?: string} & Partial<HTMLInputElement>} [options]
 */
export function line(label, owner, key, { hint, ...properties } = {}) {
  const input = h('input', { ...properties, value: owner[key] })
  input.oninput = () => Object.assign(owner, { [key]: input.value })
  return field(label, input, hint)
}

/**
 * A text for the model, with its tokens. `code` is never sent, and has none.
 * @template {string} K @param {string} label @param {Record<NoInfer<K>, string | null>} owner @param {K} key
 * @param {{hint?: string, code?: boolean} & Partial<HTMLTextAreaElement>} [options]
 */
export function passage(label, owner, key, { hint, code = false, rows = 3, ...properties } = {}) {
  const box = h(code ? 'textarea.code' : 'textarea', {
    ...properties,
    rows,
    spellcheck: !code,
    value: owner[key] ?? '',
  })
  box.style.setProperty('--rows', String(rows))
  const tokens = code ? undefined : tokenCount(box.value)
  box.oninput = () => {
    owner[key] = box.value
    tokens?.count(box.value)
  }
  const element = field(label, box, hint)
  if (tokens) element.firstElementChild?.append(tokens.element)
  return element
}

/**
 * Unless it is `required`, blank stands for null. What is not a valid number is not taken.
 * @template {string} K @param {string} label @param {Record<NoInfer<K>, number | null>} owner @param {K} key
 * @param {{hint?: string} & Partial<HTMLInputElement>} [options]
 */
export function number(label, owner, key, { hint, ...properties } = {}) {
  const value = owner[key] === null ? '' : JSON.stringify(owner[key])
  const input = h('input', { type: 'number', step: 'any', ...properties, value })
  input.oninput = () => {
    if (input.validity.valid) owner[key] = input.value ? input.valueAsNumber : null
  }
  return field(label, input, hint)
}

/** The options of a `number` that counts something. */
export const COUNT = { min: '0', max: '4294967295', step: '1' }

/**
 * A value that none of the choices has, such as one from a file, is offered as it stands.
 * @template {string} K @template V @param {string} label @param {Record<NoInfer<K>, V>} owner @param {K} key
 * @param {[NoInfer<V>, string][]} choices
 * @param {{hint?: string} & Partial<HTMLSelectElement>} [options]
 */
export function choice(label, owner, key, choices, { hint, ...properties } = {}) {
  const current = owner[key]
  /** @type {[V, string][]} */
  const all = choices.some(([value]) => value === current) ? choices : [...choices, [current, String(current)]]
  const options = all.map(([value, name]) => new Option(name, name, false, value === current))
  const select = h('select', properties, options)
  select.oninput = () => Object.assign(owner, { [key]: all[select.selectedIndex]?.[0] })
  return field(label, select, hint)
}

/** @template {string} K @param {string} label @param {Record<NoInfer<K>, boolean>} owner @param {K} key @param {string} [hint] */
export function flag(label, owner, key, hint) {
  const input = h('input.toggle', { type: 'checkbox', role: 'switch', ariaLabel: label, checked: owner[key] })
  input.oninput = () => Object.assign(owner, { [key]: input.checked })
  return h('label.flag', {}, input, h('span', {}, label, hint && h('small', {}, hint)))
}

/**
 * A list of which each of `choices` is a member or not. Other members stay.
 * @template {string} K @template V @param {string} label @param {Record<NoInfer<K>, V[]>} owner @param {K} key
 * @param {[NoInfer<V>, string][]} choices @param {string} [hint]
 */
export function several(label, owner, key, choices, hint) {
  const boxes = choices.map(([value, name]) => {
    const input = h('input', { type: 'checkbox', checked: owner[key].includes(value) })
    input.oninput = () => {
      owner[key] = [...owner[key].filter((other) => other !== value), ...(input.checked ? [value] : [])]
    }
    return h('label', {}, input, name)
  })
  return h('fieldset.several', {}, h('legend', {}, label), h('div.row', {}, boxes), hint && h('small', {}, hint))
}

/**
 * A list, parted by commas. One inside a `/pattern/`, or inside an item that the list came with, parts nothing.
 * @template {string} K @param {string} label @param {Record<NoInfer<K>, string[]>} owner @param {K} key @param {string} [hint]
 */
export function words(label, owner, key, hint) {
  const whole = owner[key].filter((word) => /[,，]/.test(word)).map((word) => word.replace(/[$()*+.?[-^{|}]/g, '\\$&'))
  const item = new RegExp(
    `\\s*(${[...whole, String.raw`/(?:\\.|[^/\\])+/[a-z]*`, '[^,，]*?'].join('|')})\\s*(?:[,，]|$)`,
    'g',
  )
  const input = h('input', { value: owner[key].join(', ') })
  input.oninput = () => {
    owner[key] = [...input.value.matchAll(item)].flatMap(([, word]) => word || [])
  }
  return field(label, input, hint)
}

/** A list with an item on each line. @template {string} K @param {string} label @param {Record<NoInfer<K>, string[]>} owner @param {K} key */
export function lines(label, owner, key) {
  const value = owner[key].map((item) => item.replaceAll('\\', '\\\\').replaceAll('\n', '\\n')).join('\n')
  const box = h('textarea.code', { rows: 2, spellcheck: false, value })
  const read = (/** @type {string} */ item) => item.replace(/\\([n\\])/g, (_, letter) => (letter === 'n' ? '\n' : '\\'))
  box.oninput = () => Object.assign(owner, { [key]: box.value.split('\n').filter(Boolean).map(read) })
  return field(label, box, t('One on each line. Write \\n for a line break.'))
}

/** @param {{role: string}} owner @param {Partial<HTMLSelectElement>} [options] */
export function role(owner, options) {
  /** @type {[string, string][]} */
  const roles = [
    ['system', t('System')],
    ['user', t('User')],
    ['assistant', t('Assistant')],
  ]
  return choice(t('Role'), owner, 'role', roles, options)
}

/** @param {{depth: number}} owner */
export function depth(owner) {
  return number(t('Messages below it'), owner, 'depth', { ...COUNT, required: true })
}

/** @param {{triggers: string[]}} owner */
export function triggers(owner) {
  /** @type {[string, string][]} */
  const kinds = [
    ['normal', t('A new reply')],
    ['swipe', t('Another reply')],
    ['regenerate', t('Regenerate')],
    ['continue', t('Continue')],
    ['impersonate', t('Write for me')],
  ]
  return several(t('Only for'), owner, 'triggers', kinds, t('With none chosen, it is sent for all.'))
}

/** Fields that matter only while `applies` does, which is asked again whenever `scope` is edited. @param {HTMLElement} scope @param {() => boolean} applies @param {Child[]} fields */
export function onlyIf(scope, applies, ...fields) {
  const element = h('fieldset', {}, grid(...fields))
  const update = () => {
    element.hidden = element.disabled = !applies()
  }
  scope.addEventListener('input', update)
  update()
  return element
}
